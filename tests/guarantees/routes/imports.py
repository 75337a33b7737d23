from tests.guarantees.routes import ADMIN, STAFF, Row

ROWS = [
    Row("imports", "GET", STAFF),
    Row("import_preview", "POST", ADMIN),
    Row("import_run", "POST", ADMIN),
    Row("import_cancel", "POST", ADMIN),
]
