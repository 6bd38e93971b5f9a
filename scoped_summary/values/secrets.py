"""Hides passwords and keys in settings that are about to be shown or exported."""

import functools
import re
from collections.abc import Mapping
from typing import TypeVar

MASK = "***"

_Value = TypeVar("_Value")

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PASSWORDS = ("password", "passwd", "passphrase", "pwd", "secret", "secrets")
_OTHER_SECRETS = ("apikey", "authorization", "credential", "credentials", "webhook")
_KINDS_OF_KEY = ("api", "access", "account", "auth", "license", "private", "secret", "ssh", "wandb")
# In language models, these name an entry of the vocabulary.
_KINDS_OF_TOKEN = (
    *("blank", "bos", "class", "cls", "end", "eos", "eot", "first", "image", "last", "mask"),
    *("next", "oov", "pad", "padding", "per", "sep", "sos", "special", "start", "stop", "unk"),
)
_NO_SECRET = re.compile(r"None|True|False|<[^<>]*>|\[[A-Z]+\]|")
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)[^/\s]+(?=@)")
# As in a command line, a query string, or the text of a dict or a Namespace.
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])(?P<key>[\w.-]{3,80})(?P<sign>['"]?(?:\s?[=:]\s?|['"], | )['"]?)"""
    r"""(?=(?P<value>[^\s'",&;)}]+))"""
)
_MAY_HOLD_SECRET = re.compile("key|token|pass|pwd|secret|credential|auth|://", re.I)


def masked(settings: Mapping[str, _Value]) -> dict[str, _Value | str]:
    """Returns settings with each secret replaced by `MASK`."""
    return {key: _masked_value(key, value) for key, value in settings.items()}


@functools.lru_cache(maxsize=4096)
def masked_text(text: str) -> str:
    """Hides the passwords of any URLs in a text, and the values that it gives to secrets' names."""
    if not _MAY_HOLD_SECRET.search(text):
        return text
    text = _URL_PASSWORD.sub(rf"\g<1>{MASK}", text)
    for found in list(_ASSIGNMENT.finditer(text))[::-1]:
        is_assigned = found["key"].startswith("--") or found["sign"].strip(" ,'\"")
        if is_assigned and _names_secret(found["key"]) and not _NO_SECRET.fullmatch(found["value"]):
            text = text[: found.start("value")] + MASK + text[found.end("value") :]
    return text


def _masked_value(key: str, value: _Value) -> _Value | str:
    if isinstance(value, str):
        is_secret = _names_secret(key) and not _NO_SECRET.fullmatch(value)
        return MASK if is_secret else masked_text(value)
    if type(value) is int and _names_secret(key) and _words(key)[-1] in _PASSWORDS:
        return MASK
    return value


@functools.lru_cache(maxsize=4096)
def _names_secret(key: str) -> bool:
    *earlier, last = _words(key) or [""]
    before = earlier[-1] if earlier else ""
    if last == "token":
        return before not in _KINDS_OF_TOKEN
    if last in ("key", "keys"):
        return before in _KINDS_OF_KEY or "secrets" in earlier
    is_in_section = any(word in ("secrets", "credentials") for word in earlier)
    return last in (*_PASSWORDS, *_OTHER_SECRETS) or is_in_section


def _words(key: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(key)]
