"""Words and figures for pages. Apart from jobs.admin, as template tags load before the admin can."""
