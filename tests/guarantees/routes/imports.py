from tests.guarantees.routes import ADMIN, REVIEWERS, Row

ROWS = [
    Row("imports", "GET", REVIEWERS),
    Row("import_preview", "POST", ADMIN),
    Row("import_run", "POST", ADMIN),
    Row("import_cancel", "POST", ADMIN),
]
