import pytest
from django.apps import apps
from django.db.models import Model

from memadmin.models import Memory, Owner
from memadmin.models.base import QuicklyMade


def as_django_makes_it(model):
    row = model.__new__(model)
    Model.__init__(row)
    return row


def test_a_quickly_made_row_is_the_one_that_django_makes():
    models = [model for model in apps.get_models() if issubclass(model, QuicklyMade)]
    assert Memory in models
    for model in models:
        made = {
            field.attname for field in model._meta.fields if field.has_default() and callable(field.default)
        }
        ours, another, theirs = vars(model()), vars(model()), vars(as_django_makes_it(model))
        assert list(ours) == list(theirs)
        for name in ours.keys() - {"_state"}:
            assert type(ours[name]) is type(theirs[name]), (model, name)
            assert name in made or ours[name] == theirs[name], (model, name)
            assert not isinstance(ours[name], dict | list) or ours[name] is not another[name], (model, name)


def test_links_ids_and_mistakes():
    owner = Owner()
    row = Memory(owner=owner, agent=None, text="Runs")
    assert (row.owner, row.owner_id, row.agent, row.text) == (owner, owner.pk, None, "Runs")
    assert row.pk != Memory().pk
    assert Memory(pk=row.pk) == row
    with pytest.raises(TypeError, match="colour"):
        Memory(colour="red")
