from django.apps import apps

from memadmin.models import Owner
from memadmin.privacy import inventory


def test_every_field_of_every_table_is_classified_once():
    actual = {
        model.__name__: sorted(
            field.name for field in (*model._meta.concrete_fields, *model._meta.many_to_many)
        )
        for model in apps.get_app_config("memadmin").get_models()
    }
    assert {table.name: sorted(table.classified) for table in inventory.TABLES} == actual, (
        "Classify each new field or table in memadmin/privacy/inventory.py."
    )


def test_other_packages_tables_are_known_and_point_at_no_owner():
    others = [model for model in apps.get_models() if model._meta.app_label != "memadmin"]
    assert {model._meta.app_label for model in others} == set(inventory.STAFF_APPS)
    assert not [model for model in others if any(f.related_model is Owner for f in model._meta.fields)]


def test_nothing_that_outlives_an_owner_holds_their_rows_back():
    erased = {table.model for table in (inventory.OWNER, *inventory.ABOUT_AN_OWNER)}
    links = {
        f"{table.name}.{field.name}"
        for table in inventory.KEPT
        for field in table.model._meta.fields
        if field.related_model in erased and field.db_constraint
    }
    # These name only shared rules, which have no owner.
    assert links == {"RuleReview.playbook", "EarlyLoad.version"}
