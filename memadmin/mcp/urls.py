from django.urls import re_path

from memadmin.mcp.views import endpoint

urlpatterns = [re_path(r"^mcp/?$", endpoint, name="mcp")]
