def test_it_multiplies(calculator):
    calculator("click", "(", "--role", "button")
    calculator("type", "7*6)=")
    calculator("wait", "--text", "42", "--timeout", "5")


def test_each_test_starts_afresh(calculator):
    assert calculator("ui", "--search", "42")["windows"] == []
