"""Retakes the pictures in docs/images from a fresh demo: `python -m docs.screenshots`. Needs Chromium."""

import io
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, Page, ViewportSize, sync_playwright

from tests.fixtures.processes import Installation

IMAGES = Path(__file__).parent / "images"
DESKTOP: ViewportSize = {"width": 1320, "height": 780}
PHONE: ViewportSize = {"width": 390, "height": 720}


def sign_in(browser: Browser, url: str, role: str, viewport: ViewportSize) -> Page:
    page = browser.new_context(base_url=url, viewport=viewport, reduced_motion="reduce").new_page()
    page.goto("/accounts/login/")
    page.get_by_role("button", name=f"Enter as {role}").click()
    page.wait_for_load_state("networkidle")
    return page


def follow(page: Page, text: str) -> None:
    """Open the first link in the page's content that has this text."""
    page.goto(page.locator("main a", has_text=text).first.evaluate("link => link.href"))


def save(page: Page, name: str) -> None:
    page.mouse.move(0, 0)
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    # A palette makes the file about a third of the size.
    picture.quantize(256, Image.Quantize.FASTOCTREE).save(IMAGES / f"{name}.png", optimize=True)


def support_staff(page: Page) -> None:
    page.goto("/claims/today/")
    save(page, "today")
    follow(page, "Alma Lindgren")
    save(page, "card")
    page.goto("/claims/")
    save(page, "queue")
    follow(page, "Prefers SMS")
    save(page, "claim")
    page.goto("/find/?q=cus_1001")
    save(page, "owner")
    page.goto("/sources/")
    follow(page, "accounts@fernway-billing.example")
    save(page, "source")
    page.goto("/budgets/")
    follow(page, "Canal Bike Hire")
    save(page, "budget")
    page.goto("/upkeep/")
    follow(page, "Conflict")
    save(page, "upkeep")


def admins(page: Page) -> None:
    page.goto("/")
    save(page, "overview")
    page.goto("/rules/")
    follow(page, "Refund up to €75")
    save(page, "proposal")
    page.goto("/requests/")
    follow(page, "Bruno Teixeira")
    save(page, "request")
    page.goto("/settings/policy/")
    save(page, "policy")


def end_users(page: Page) -> None:
    page.get_by_role("button", name="Continue").click()
    page.wait_for_load_state("networkidle")
    save(page, "portal")
    follow(page, "Prefers email")
    save(page, "portal-memory")
    page.goto("/me/choices/")
    save(page, "portal-choices")


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("Chromium is not on PATH.")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        demo = Installation(Path(folder) / "demo")
        try:
            url = demo.start("demo", "--port", 0).wait_until_listening().url
            browser = playwright.chromium.launch(executable_path=chromium)
            support_staff(sign_in(browser, url, "a reviewer", DESKTOP))
            admins(sign_in(browser, url, "an admin", DESKTOP))
            end_users(sign_in(browser, url, "a customer", PHONE))
        finally:
            demo.close()


if __name__ == "__main__":
    main()
