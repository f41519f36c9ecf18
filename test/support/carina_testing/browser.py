"""Opens a report in headless Chromium."""

import html
import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from carina_testing.tools import run_command


def evaluate(page: Path, expression: str) -> Any:
    """The value of a JavaScript expression, once the page has drawn itself.

    `all(selector)` lists elements, and `texts(selector)` their texts. An error in the page's own
    script, or any attempt to load something, is raised.
    """
    watch = """<script>
        const faults = [];
        addEventListener("error", (event) => faults.push(event.message));
        addEventListener("securitypolicyviolation", (event) => faults.push(event.blockedURI));
        </script>"""
    ask = f"""<script>
        const all = (selector) => [...document.querySelectorAll(selector)];
        const texts = (selector) => all(selector).map((node) => node.textContent);
        addEventListener("load", () => {{
          const value = (() => {expression})();
          document.body.innerHTML = "<pre id=answer></pre>";
          answer.textContent = JSON.stringify({{ value, faults }});
        }});
        </script>"""
    browser = shutil.which("chromium") or shutil.which("google-chrome") or "chromium-browser"
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "page.html")
        copy.write_text(page.read_text().replace("<body>", f"<body>{watch}", 1) + ask)
        # Chromium's sandbox does not start as root.
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        dom = run_command(browser, *flags, f"--user-data-dir={folder}", "--dump-dom", copy.as_uri())
    found = re.search(r'<pre id="answer">(.*?)</pre>', dom.stdout, re.DOTALL)
    if not found:
        raise RuntimeError(f"{expression} gave no value in {page}")
    answer = json.loads(html.unescape(found[1]))
    if answer["faults"]:
        raise RuntimeError(f"{page} failed: {answer['faults']}")
    return answer["value"]
