from argparse import ArgumentParser
from typing import Any

from memadmin.access import sign_in
from memadmin.access.actors import system_actor
from memadmin.access.sign_in import create_link
from memadmin.access.staff import add_staff, change_role, find_staff, set_active
from memadmin.core.enums import Role
from memadmin.management import base
from memadmin.models import Staff

_ROLES = [role.value for role in Role]


class Command(base.Command):
    help = "Add and manage staff, and make sign-in links."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)

        def about_one(name: str, summary: str) -> ArgumentParser:
            action = actions.add_parser(name, help=summary)
            action.add_argument("email")
            return action

        add = about_one("add", "add a member of staff")
        add.add_argument("--role", choices=_ROLES, required=True)
        add.add_argument("--name", default="")
        about_one("link", "print a single-use sign-in link")
        about_one("role", "change their role").add_argument("role", choices=_ROLES)
        about_one("deactivate", "sign them out and keep them out")
        about_one("reactivate", "let them sign in again")
        about_one("reset-totp", "remove their second factor, when they have lost it")
        self.add_json_option(actions.add_parser("list", help="list the staff"))

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        actor = system_actor()
        if action == "list":
            self._list()
        elif action == "add":
            staff = add_staff(actor, options["email"], options["role"], options["name"])
            self.stdout.write(f"Added {staff.email} as {staff.role}.")
            self.note(f"For their way in, run: memadmin user link {staff.email}")
        elif action == "link":
            self.stdout.write(create_link(actor, find_staff(options["email"]).pk))
        elif action == "role":
            staff = change_role(actor, find_staff(options["email"]).pk, options["role"])
            self.stdout.write(f"{staff.email} is now {staff.role}.")
        elif action == "reset-totp":
            staff = sign_in.reset_second_factor(actor, find_staff(options["email"]).pk)
            self.stdout.write(f"{staff.email} has no second factor now.")
        else:
            staff = set_active(actor, find_staff(options["email"]).pk, action == "reactivate")
            self.stdout.write(f"{staff.email} is {action}d.")

    def _list(self) -> None:
        rows = list(
            Staff.objects.order_by("email").values("email", "name", "role", "is_active", "last_login")
        )
        lines = [
            f"{row['role']:<10}{row['email']}{'' if row['is_active'] else ' (deactivated)'}" for row in rows
        ]
        self.report({"staff": rows}, "\n".join(lines) or "There is no staff yet.")
