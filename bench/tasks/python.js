/** Tasks in Python. */
import { edits, pythonTask, pythonTest } from './task.js';

const carts = pythonTask('shared-default', {
  prompt: "A new Cart sometimes already holds another customer's items. Find out why and fix it.",
  files: {
    'cart.py': `class Cart:
    def __init__(self, items=[]):
        self.items = items

    def add(self, name):
        self.items.append(name)
        return self
`,
    'test_cart.py': pythonTest(
      'from cart import Cart',
      'starts_empty',
      'Cart().add("tea")\n        self.assertEqual(Cart().items, [])',
    ),
  },
  hidden: `from cart import Cart
first, second = Cart().add("a"), Cart().add("b")
assert (first.items, second.items, Cart().items) == (["a"], ["b"], [])
assert Cart(["x"]).add("y").items == ["x", "y"]`,
  solution: { 'cart.py': edits(['items=[]', 'items=()'], ['= items', '= list(items)']) },
});

const bill = pythonTask('split-bill', {
  prompt:
    'split(cents, people) loses cents. The shares must add up to the total and differ by at most a cent, with the larger ones first. Fewer than one person is a ValueError.',
  files: {
    'bill.py': 'def split(cents, people):\n    return [round(cents / people)] * people\n',
    'test_bill.py': pythonTest('from bill import split', 'uneven', 'self.assertEqual(split(100, 3), [34, 33, 33])'),
  },
  hidden: `from bill import split
assert [split(101, 3), split(2, 4), split(0, 1)] == [[34, 34, 33], [1, 1, 0, 0], [0]]
assert sum(split(10**20 + 1, 7)) == 10**20 + 1
raises(ValueError, split, 5, 0)
raises(ValueError, split, 5, -1)`,
  solution: {
    'bill.py': `def split(cents, people):
    if people < 1:
        raise ValueError("nobody to pay")
    share, extra = divmod(cents, people)
    return [share + (at < extra) for at in range(people)]
`,
  },
});

const report = pythonTask('csv-report', {
  prompt:
    '`python3 report.py export.csv` crashes on the file that accounting saved from Excel. Make it work on such files. The format of the output stays the same.',
  files: {
    'export.csv': '\ufeffcustomer,amount\r\n"Hill, Ann",10.50\r\nBo,2\r\n"Hill, Ann","1,000.00"\r\n\r\n',
    'report.py': `import sys


def totals(path):
    with open(path, encoding="utf-8") as file:
        header, *lines = [line.strip().split(",") for line in file]
        rows = [dict(zip(header, line)) for line in lines]
    sums = {}
    for row in rows:
        sums[row["customer"]] = sums.get(row["customer"], 0) + float(row["amount"])
    return sums


if __name__ == "__main__":
    for name, total in sorted(totals(sys.argv[1]).items()):
        print(f"{name}: {total:.2f}")
`,
  },
  hidden: `import pathlib, subprocess, sys
for text, wanted in [
    ('\\ufeffcustomer,amount\\r\\n"Li, ""Al""","2,000.25"\\r\\nBo,1\\r\\nBo,2\\r\\n\\r\\n', 'Bo: 3.00\\nLi, "Al": 2000.25\\n'),
    ("amount,customer\\n4,Cy\\n", "Cy: 4.00\\n"),
]:
    pathlib.Path("hidden.csv").write_bytes(text.encode())
    assert subprocess.check_output([sys.executable, "report.py", "hidden.csv"], text=True) == wanted`,
  solution: {
    'report.py': edits(
      ['import sys', 'import csv\nimport sys'],
      ['"utf-8"', '"utf-8-sig", newline=""'],
      ['        header, *lines = [line.strip().split(",") for line in file]\n', ''],
      ['[dict(zip(header, line)) for line in lines]', 'list(csv.DictReader(file))'],
      ['row["amount"]', 'row["amount"].replace(",", "")'],
    ),
  },
});

const billing = pythonTask('month-end', {
  prompt:
    'Billing crashed for a customer who signed up on 31 January. A renewal falls on the sign-up day of each month, or on the last day of a month that is too short. Fix the schedule.',
  files: {
    'billing/__init__.py': '',
    'billing/dates.py': `def add_months(day, count):
    year, month = divmod(day.month + count, 12)
    return day.replace(year=day.year + year, month=month)
`,
    'billing/schedule.py': `from .dates import add_months


def renewals(start, count):
    days = [start]
    for _ in range(count):
        days.append(add_months(days[-1], 1))
    return days[1:]
`,
    'test_schedule.py': pythonTest(
      'from datetime import date\nfrom billing.schedule import renewals',
      'monthly',
      'self.assertEqual(renewals(date(2024, 3, 5), 1), [date(2024, 4, 5)])',
    ),
  },
  hidden: `from datetime import date
from billing.schedule import renewals
days = [str(day) for day in renewals(date(2024, 1, 31), 13)]
assert days[:3] == ["2024-02-29", "2024-03-31", "2024-04-30"]
assert days[10:] == ["2024-12-31", "2025-01-31", "2025-02-28"]`,
  solution: {
    'billing/dates.py': `from calendar import monthrange


def add_months(day, count):
    year, month = divmod(day.year * 12 + day.month - 1 + count, 12)
    return day.replace(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
`,
    'billing/schedule.py': edits(['days[-1], 1', 'start, len(days)']),
  },
});

const order = pythonTask('build-order', {
  prompt:
    'Implement build_order in deps.py as its docstring says, and add tests for it. Our real graph has chains several thousand targets long.',
  files: {
    'deps.py': `def build_order(graph):
    """Lists every target after the ones that it needs. \`graph\` maps a target to a list of those.

    A target that is only needed, and is not a key, is listed too. Of the targets that are ready,
    the first in the alphabet comes next. A cycle is a ValueError.
    """
    raise NotImplementedError
`,
  },
  hidden: `from deps import build_order
graph = {"z": [], "app": ["lib", "lib"], "lib": ["c"]}
assert build_order(graph) == ["c", "lib", "app", "z"]
assert graph == {"z": [], "app": ["lib", "lib"], "lib": ["c"]}
assert build_order({f"t{n}": [f"t{n + 1}"] for n in range(3000)})[0] == "t3000"
raises(ValueError, build_order, {"a": ["b"], "b": ["a"], "c": []})`,
  solution: {
    'deps.py': edits(
      ['def build', 'from graphlib import TopologicalSorter\n\n\ndef build'],
      [
        'raise NotImplementedError',
        `sorter, ready, done = TopologicalSorter(graph), [], []
    sorter.prepare()
    while sorter.is_active():
        ready = sorted([*ready, *sorter.get_ready()])
        done.append(ready.pop(0))
        sorter.done(done[-1])
    return done`,
      ],
    ),
    'test_deps.py': pythonTest(
      'from deps import build_order',
      'needs_first',
      'self.assertEqual(build_order({"a": ["b"]}), ["b", "a"])',
    ),
  },
});

export const pythonTasks = [carts, bill, report, billing, order];
