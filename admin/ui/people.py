"""Accounts."""

from admin.ui.page import render
from counterspeech.services import Services
from counterspeech.store.states import Role
from counterspeech.store.users import list_users
from counterspeech.team import accounts
from counterspeech.team.accounts import Person
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, panel


def build(services: Services, guard: Guard) -> None:
    db = services.db

    def show(person: Person, fields: Fields, message: str = "") -> Update:
        users, roles = list_users(db), {role: role for role in accounts.ROLES}
        return Update(
            render("people", users=users, roles=roles, first=person == accounts.LOCAL), message
        )

    def add(person: Person, fields: Fields) -> Update:
        accounts.add_account(db, fields["name"], fields["role"], fields["password"])
        return show(person, fields, "Added.")

    def set_role(person: Person, fields: Fields) -> Update:
        role = fields.choice("role", Role)
        fields.confirm(f"Give {fields['name']} the {role} role? This ends their logins.")
        accounts.set_role(db, fields["name"], role)
        return show(person, fields, "Changed.")

    def set_disabled(person: Person, fields: Fields) -> Update:
        accounts.set_disabled(db, fields["name"], fields["disabled"] == "yes")
        return show(person, fields, "Changed.")

    def reset(person: Person, fields: Fields) -> Update:
        accounts.set_password(db, fields["name"], fields["password"])
        return show(person, fields, "The password is set.")

    actions = {"show": show, "add": add, "role": set_role, "disable": set_disabled, "reset": reset}
    panel(guard, Role.ADMIN, "people", actions)
