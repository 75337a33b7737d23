"""The people who work in the dashboard."""

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models

from memadmin.core.enums import Role
from memadmin.models.base import Identified, choices


class Staff(AbstractBaseUser):
    email = models.EmailField(unique=True)
    name = models.CharField(max_length=255, blank=True)
    role = models.CharField(max_length=16, choices=choices(Role))
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(auto_now_add=True)
    # Raised to sign this person out everywhere.
    session_epoch = models.PositiveIntegerField(default=0)

    objects = BaseUserManager["Staff"]()

    USERNAME_FIELD = "email"
    EMAIL_FIELD = "email"

    def __str__(self) -> str:
        return self.name or self.email

    def has_usable_password(self) -> bool:
        return bool(self.password) and super().has_usable_password()

    def get_session_auth_hash(self) -> str:
        return f"{super().get_session_auth_hash()}.{self.session_epoch}"


class SignInLink(models.Model):
    """A single-use sign-in link. One with no member of staff creates the first admin."""

    digest = models.CharField(max_length=64, unique=True)
    staff = models.ForeignKey(Staff, models.CASCADE, null=True, blank=True, related_name="sign_in_links")
    expires_at = models.DateTimeField()


class PersonalToken(Identified):
    """Lets a program call the review API as this member of staff."""

    staff = models.ForeignKey(Staff, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=255)
    digest = models.CharField(max_length=64, unique=True)
    prefix = models.CharField(max_length=16)
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    last_used_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)


class SignInRules(models.Model):
    """One row. Changes to the staff lock it, so that two at once cannot leave no admin."""

    require_second_factor = models.BooleanField(default=False)


class ReviewTarget(models.Model):
    """One row: the share of claims that the team means to decide within so many hours."""

    percent = models.PositiveSmallIntegerField(default=90)
    hours = models.PositiveSmallIntegerField(default=48)
    risky_only = models.BooleanField(default=False)
