"""How the inventory describes a table."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from django.apps import apps
from django.db.models import QuerySet

from memadmin.models.owners import Owner


class Fate(Enum):
    ERASED = auto()
    KEPT = auto()


@dataclass(frozen=True)
class Table:
    """Each class of field is a list of names with spaces between."""

    name: str
    # Its key in an export and on a receipt.
    category: str = ""
    # Names and addresses by or about the owner. Exported.
    personal: str = ""
    # Personal free text, which may quote a memory. Exported.
    prose: str = ""
    # Computed from personal text, and so personal too. Not exported.
    derived: str = ""
    # Not personal once the text is gone: ids, times, enumerated words. Exported.
    plain: str = ""
    # Not personal, and no use to an owner: staff ids, credentials' hashes, figures. Not exported.
    internal: str = ""
    fate: Fate = Fate.ERASED
    # Nothing rests on these rows, so one that quotes an erased memory is deleted without asking.
    disposable: bool = False

    @property
    def model(self) -> Any:
        return apps.get_model("memadmin", self.name)

    @property
    def personal_fields(self) -> list[str]:
        return f"{self.personal} {self.prose} {self.derived}".split()

    @property
    def exported(self) -> list[str]:
        return f"{self.plain} {self.personal} {self.prose}".split()

    @property
    def classified(self) -> list[str]:
        link = "owner" if self.fate is Fate.ERASED and self.model is not Owner else ""
        return f"{link} {self.personal} {self.prose} {self.derived} {self.plain} {self.internal}".split()

    def rows_of(self, owner: Owner) -> QuerySet[Any]:
        return self.model.objects.filter(**{"pk" if self.model is Owner else "owner": owner.pk})
