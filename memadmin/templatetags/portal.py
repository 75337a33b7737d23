"""The portal's wording, for templates."""

from django import template

from memadmin.web.portal import words

register = template.Library()
register.filter(words.day)
register.filter(words.tally)
register.filter("suggestion_state", lambda status: words.SUGGESTIONS[status])
register.filter(words.speaker)
