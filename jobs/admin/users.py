"""The people who may sign in. Rights come from agents' grants, and tokens from an agent's page."""

import knox.admin
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm

admin.site.unregister([User, Group, knox.admin.models.AuthToken])


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin, ModelAdmin):
    form, add_form, change_password_form = UserChangeForm, UserCreationForm, AdminPasswordChangeForm
    fieldsets = [(None, {"fields": ["username", "password", "is_active", "is_staff", "is_superuser"]})]
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2", "is_staff", "is_superuser"]})]
    list_display = ("username", "is_active", "is_superuser", "last_login")
    list_filter = ()

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).exclude(username__startswith="agent:")
