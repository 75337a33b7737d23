from django import template

from memadmin.web.staff.feedback import labels

register = template.Library()
register.filter("run_outcome", labels.outcome_badge)
register.filter(labels.cause_label)
register.filter(labels.reason_label)
