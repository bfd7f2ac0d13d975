"""Every link between the project's pages leads to a file and a heading, and the manual stays short."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ("apps", "benchmarks", "bindings", "docs", "examples", "tests")
MOST_WORDS = 22000  # in docs/, without the reference


def prose_of(text):
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def dead_links(page, text):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(text))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield f"{page.relative_to(ROOT)}: {link} leads nowhere"


def main():
    pages = [*ROOT.glob("*.md"), *(page for folder in FOLDERS for page in (ROOT / folder).rglob("*.md"))]
    found = [line for page in pages for line in dead_links(page, page.read_text())]
    if len(list(dead_links(ROOT / "README.md", "[a](no-file.md) [b](#no-heading) [c](#halocline)"))) != 2:
        found.append("the check does not tell dead links from others")
    words = sum(len(page.read_text().split()) for page in ROOT.glob("docs/*.md"))
    if words > MOST_WORDS:
        found.append(f"docs/ has {words} words, and may have {MOST_WORDS}: cut a topic")
    print("\n".join(found) or f"the links of {len(pages)} pages are in order")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
