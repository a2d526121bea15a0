// CommonJS, because only require() looks in NODE_PATH, where `make lint` has these packages.
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [js.configs.recommended, { languageOptions: { globals: globals.browser } }];
