"""`driver.py URL`: attaches Playwright, and prints the value of each line of Python that it reads."""

import sys

from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    context = playwright.chromium.connect_over_cdp(sys.argv[1]).contexts[0]
    page, logged = context.pages[0], []
    page.on("console", lambda message: logged.append(message.text))
    for line in sys.stdin:
        print(eval(line), flush=True)
