"""The admin's look, and the limit on failed sign-ins."""

from datetime import timedelta

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]

AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=5)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
# "username" is whatever the callable gives: failures count by address and browser, never by account.
AXES_LOCKOUT_PARAMETERS = [["ip_address", "username"]]
AXES_USERNAME_CALLABLE = "jobs.admin.sign_in.browser_name"
AXES_CLIENT_IP_CALLABLE = "jobs.admin.sign_in.client_address"
AXES_LOCKOUT_CALLABLE = "jobs.admin.sign_in.locked_out"
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = AXES_VERBOSE = False

_INDIGO = {
    "50": "#eef2ff",
    "100": "#e0e7ff",
    "200": "#c7d2fe",
    "300": "#a5b4fc",
    "400": "#818cf8",
    "500": "#7c83f7",
    "600": "#4f46e5",
    "700": "#4338ca",
    "800": "#3730a3",
    "900": "#312e81",
    "950": "#1e1b4b",
}
UNFOLD = {
    "SITE_TITLE": "Cronsite",
    "SITE_HEADER": "Cronsite",
    "SITE_SYMBOL": "schedule",
    "SITE_URL": None,
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": "/static/cronsite/icon.svg"}],
    "STYLES": ["/static/cronsite/layout.css", "/static/cronsite/widgets.css"],
    "SCRIPTS": ["/static/cronsite/admin.js"],
    "COLORS": {"primary": _INDIGO},
    "SHOW_LANGUAGES": True,
    "LANGUAGES": {"action": "/admin/language/"},
    "SIDEBAR": {"navigation": "jobs.admin.navigation.sidebar"},
    "DASHBOARD_CALLBACK": "jobs.admin.overview.dashboard",
}
