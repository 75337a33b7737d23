"""The people who work in the dashboard."""

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models

from memadmin.core.vocabulary import Role
from memadmin.models.base import choices


class Staff(AbstractBaseUser):
    email = models.EmailField(unique=True)
    name = models.CharField(max_length=255, blank=True)
    role = models.CharField(max_length=16, choices=choices(Role))
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = BaseUserManager["Staff"]()

    USERNAME_FIELD = "email"
    EMAIL_FIELD = "email"

    def __str__(self) -> str:
        return self.name or self.email
