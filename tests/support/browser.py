"""Headless Chromium that makes no request of its own."""

import base64
import os
import re
import shutil
import zlib

DESKTOP, PHONE = (1280, 800), (390, 844)

FLAGS = (
    "--headless=new",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
)


def chromium():
    """A Selenium driver that logs the console and the network; None without a browser."""
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        return None
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = browser
    for flag in FLAGS:
        options.add_argument(flag)
    if os.geteuid() == 0:  # the sandbox refuses to start as root
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    # Given a path, Selenium does not go looking for a driver to download.
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def visit(driver, page, size=DESKTOP, scheme="light", media="screen"):
    width, height = size
    screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": size == PHONE}
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media, "features": features})
    driver.get(page.as_uri())


def printed(driver):
    """The text on each sheet of an A4 print, without spaces. It reads only Chromium's PDFs."""
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    pdf = driver.execute_cdp_cmd("Page.printToPDF", {"paperWidth": 8.27, "paperHeight": 11.69})
    objects = {}
    for number, body in re.findall(rb"(?s)(\d+) 0 obj(.*?)endobj", base64.b64decode(pdf["data"])):
        head, _, stream = body.partition(b"stream\n")
        content = zlib.decompress(stream) if b"FlateDecode" in head else body
        objects[number.decode()] = content.decode("latin-1")

    def linked(text, key):
        return objects[re.search(rf"/{key} (\d+) 0 R", text)[1]]

    def letters(font):
        table, found = linked(font, "ToUnicode").partition("endcodespacerange")[2], {}
        for first, last, code in re.findall(r"<(\w+)> (?:<(\w+)> )?<(\w+)>\n", table):
            for step in range(int(last or first, 16) - int(first, 16) + 1):
                found[int(first, 16) + step] = chr(int(code[:4], 16) + step)
        return found

    def text(sheet):
        for font, glyphs in re.findall(r"/(F\d+) \S+ Tf|<(\w+)> Tj", linked(sheet, "Contents")):
            if font:
                known = letters(linked(sheet, font))
            yield from (known.get(int(glyph, 16), "") for glyph in re.findall("....", glyphs))

    sheets = (body for body in objects.values() if re.search(r"/Type /Page\b", body))
    return ["".join("".join(text(sheet)).split()) for sheet in sheets]
