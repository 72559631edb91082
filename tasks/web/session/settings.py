"""A site's credentials, as they are written in its table."""

import os
import re
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr, ValidationInfo

from nightcrawl.tasks.settings import StageSettings
from nightcrawl.tasks.web.urls.normalize import resolve

EXPANDED = "expanded"  # pydantic context for values whose variables are already expanded
_VARIABLE = re.compile(r"\$\{(\w+)\}")


def _expand(text: str, info: ValidationInfo) -> str:
    def value(found: re.Match[str]) -> str:
        if not os.environ.get(found[1]):
            raise ValueError(f"the environment variable {found[1]} is not set; export it first")
        return os.environ[found[1]]

    return text if info.context == EXPANDED else _VARIABLE.sub(value, text)


def _expand_secret(secret: SecretStr, info: ValidationInfo) -> SecretStr:
    return SecretStr(_expand(secret.get_secret_value(), info))


def _form_page(text: str, info: ValidationInfo) -> str:
    if not (url := resolve(_expand(text, info))):
        raise ValueError("write the whole address of the page with the form, from https://")
    return url


Secret = Annotated[SecretStr, AfterValidator(_expand_secret)]


class Login(StageSettings):
    url: Annotated[str, AfterValidator(_form_page)] = Field(description="The page with the form.")
    fields: dict[str, Secret] = Field(min_length=1, description="Values, by their inputs' names.")
