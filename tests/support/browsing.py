"""What the tests in Chromium share."""

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


def sign_in(tab, site, role):
    """With a new key, which it returns."""
    key = site.new_key(role)
    tab.goto(f"{site.url}/sign-in")
    tab.get_by_label("Key").fill(key["secret"])
    tab.get_by_role("button", name="Sign in").click()
    expect(tab.get_by_role("heading", level=1)).to_have_text("Runs")
    return key


def fits_a_phone(tab):
    tab.set_viewport_size({"width": 360, "height": 700})
    fits = tab.evaluate("document.documentElement.scrollWidth <= 360")
    tab.set_viewport_size({"width": 1280, "height": 720})
    return fits
