"""What the tests of file sources share."""

import io

import openpyxl
from harness import stock_duckdb


def source(project, options, connection="{connector: files, root: data}", name="raw.t"):
    config = f"name: test\nconnections:\n  here: {connection}\nsources:\n  {name}: {{connection: here, {options}}}\n"
    return project.write({"headwater.yml": config})


def table(project, name="raw.t"):
    """The rows as text, in order."""
    return project.rows(f"select columns(*)::varchar from {name} order by all")


def types(project):
    return ", ".join(f"{name} {kind}" for name, kind, *_ in project.rows("describe raw.t"))


def parquet(project, name, query):
    (project.root / name).parent.mkdir(parents=True, exist_ok=True)
    stock_duckdb().execute(f"copy ({query}) to '{project.root / name}'")


def workbook(rows, formats=(), epoch=None, first_sheet=None):
    book = openpyxl.Workbook()
    if epoch:
        book.epoch = epoch
    sheet = book.active
    sheet.title = "Data"
    for row in rows:
        sheet.append(row)
    for cell, code in dict(formats).items():
        sheet[cell].number_format = code
    if first_sheet:
        book.create_sheet(first_sheet, 0).append(["Read me"])
    book.save(content := io.BytesIO())
    return content.getvalue()


def failure(project, *arguments):
    return project.cli("run", *arguments, status=1).stderr
