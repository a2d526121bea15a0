def test_it_multiplies(calculator):
    calculator("click", "7", "--role", "button")
    calculator("type", "*6=")
    calculator("expect", "42")


def test_each_test_starts_afresh(calculator):
    calculator("expect", "42", "--gone")
