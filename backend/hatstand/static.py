"""The page's files, made ready to send."""

import gzip
import hashlib
import json
import posixpath
import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from string import Template

ENTRY_MODULE = "src/main.js"
MEDIA_TYPES = {
    ".js": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".svg": "image/svg+xml",
    ".png": "image/png",
}
IMPORT_MAP = {
    "lit-html": "vendor/lit-html/lit-html.js",
    "lit-html/": "vendor/lit-html/",
    "marked": "vendor/marked/lib/marked.esm.js",
    "vendor/": "vendor/",
}
STATIC_IMPORT = re.compile(rb'(?:\bfrom|^import)\s*"([^"]+)"', re.MULTILINE)
AWAITED_STYLES = re.compile(rb'^await loadStyles\("([^"]+)"', re.MULTILINE)
# Comments that begin a line. With their types they are much of the page's weight on the wire.
COMMENT = re.compile(rb"^ *(?://[^\n]*|/\*\*.*?\*/)", re.MULTILINE | re.DOTALL)
SHELL_STYLES = (
    "tokens",
    "base",
    "surfaces",
    "controls",
    "overlays",
    "shell",
    "sessions",
    "composer",
)
HEADERS = {
    "Cache-Control": "public, max-age=31536000, immutable",
    # A worker, such as the highlighter, takes its policy from its own script's reply.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'",
    "Vary": "Accept-Encoding",
    "X-Content-Type-Options": "nosniff",
}


@dataclass
class StaticFile:
    content: bytes
    media_type: str

    @cached_property
    def _compressed(self) -> bytes:
        return gzip.compress(self.content, 6, mtime=0)

    def reply(self, *, compressed: bool) -> tuple[dict[str, str], bytes]:
        body = self._compressed if compressed else self.content
        headers = HEADERS | {"Content-Type": self.media_type, "Content-Length": str(len(body))}
        return headers | ({"Content-Encoding": "gzip"} if compressed else {}), body


class Frontend:
    """Read once, so that an address never changes its content."""

    def __init__(self, root: Path) -> None:
        paths = (path for path in sorted(root.rglob("*")) if path.suffix in MEDIA_TYPES)
        contents = {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}
        contents |= {
            name: _without_comments(content)
            for name, content in contents.items()
            if name.startswith("src/")
        }
        contents["styles.css"] = b"".join(contents[f"styles/{name}.css"] for name in SHELL_STYLES)
        digest = hashlib.sha256()
        for name, content in contents.items():
            digest.update(name.encode() + content)
        self.prefix = f"/static/{digest.hexdigest()[:12]}/"
        self.by_address = {
            self.prefix + name: StaticFile(content, MEDIA_TYPES[posixpath.splitext(name)[1]])
            for name, content in contents.items()
        }
        self._contents = contents
        self._document = Template((root / "index.html").read_text("utf-8"))
        self._preloads = cache(self._preloads_for)

    def document(self, section: str, *, hue: int, nonce: str, snapshot: str) -> str:
        imports = {name: self.prefix + path for name, path in IMPORT_MAP.items()}
        page = f"src/{'chat' if section == 's' else section}/page.js"
        return self._document.substitute(
            static=self.prefix,
            hue=hue,
            nonce=nonce,
            snapshot=snapshot,
            import_map=json.dumps({"imports": imports}),
            preloads=self._preloads(ENTRY_MODULE, *self._contents.keys() & {page}),
        )

    def _preloads_for(self, *entries: str) -> str:
        """Named in the document, files load side by side rather than one level at a time."""
        modules, styles = list(entries), set()
        for importer in modules:
            styles.update(AWAITED_STYLES.findall(self._contents[importer]))
            for specifier in STATIC_IMPORT.findall(self._contents[importer]):
                name = _resolve(specifier.decode(), importer)
                if name in self._contents and name not in modules:
                    modules.append(name)
        links = [f'rel="modulepreload" href="{self.prefix}{name}"' for name in modules]
        for style in sorted(styles):
            links.append(
                f'rel="preload" as="style" href="{self.prefix}styles/{style.decode()}.css"'
            )
        return "".join(f"<link {link}>" for link in links)


def _without_comments(script: bytes) -> bytes:
    """Their line breaks stay, so that an error names the line it has in the source."""
    return COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n"), script)


def _resolve(specifier: str, importer: str) -> str:
    if specifier.startswith("."):
        return posixpath.normpath(posixpath.join(posixpath.dirname(importer), specifier))
    package, slash, rest = specifier.partition("/")
    return IMPORT_MAP.get(package + slash, "") + rest


@cache
def frontend() -> Frontend:
    return Frontend(Path(str(files("hatstand.frontend"))))
