/** Tasks in Rust. */
import { edits, rustTask, rustTest } from './task.js';

const bookings = rustTask('merge-ranges', {
  prompt:
    'The calendar shows busy time as free when one booking lies inside another, or when bookings arrive out of order. Fix merge.',
  files: {
    'src/lib.rs': `/// Joins ranges that overlap or touch, and returns them in order.
pub fn merge(ranges: &[(u32, u32)]) -> Vec<(u32, u32)> {
    let mut merged: Vec<(u32, u32)> = Vec::new();
    for &(start, end) in ranges {
        match merged.last_mut() {
            Some(last) if start <= last.1 => last.1 = end,
            _ => merged.push((start, end)),
        }
    }
    merged
}
`,
    'tests/merge.rs': rustTest('nested', 'assert_eq!(merge(&[(1, 9), (2, 3)]), [(1, 9)]);'),
  },
  hidden: `assert_eq!(merge(&[(12, 13), (2, 3), (1, 9), (9, 10)]), [(1, 10), (12, 13)]);
    assert!(merge(&[]).is_empty());`,
  solution: {
    'src/lib.rs': edits(
      [
        '    for &(start, end) in ranges',
        '    let mut sorted = ranges.to_vec();\n    sorted.sort();\n    for (start, end) in sorted',
      ],
      ['last.1 = end', 'last.1 = last.1.max(end)'],
    ),
  },
});

const stock = rustTask('borrow-error', {
  prompt: 'This crate does not compile. Make it build and do what the comments say, without changing a signature.',
  files: {
    'src/lib.rs': `use std::collections::HashMap;

/// Removes the items that have run out, and returns their names in order.
pub fn prune(stock: &mut HashMap<String, u32>) -> Vec<String> {
    let mut gone = Vec::new();
    for (name, count) in stock.iter() {
        if *count == 0 {
            stock.remove(name);
            gone.push(name);
        }
    }
    gone
}
`,
    'tests/prune.rs': rustTest('empty', 'assert!(prune(&mut Default::default()).is_empty());'),
  },
  hidden: `let mut stock = ('a'..='z').map(|name| (name.to_string(), u32::from(name > 'm'))).collect();
    assert_eq!(prune(&mut stock).concat(), "abcdefghijklm");
    assert_eq!(stock.len(), 13);`,
  solution: {
    'src/lib.rs': edits(
      ['            stock.remove(name);\n', ''],
      ['push(name)', 'push(name.clone())'],
      ['    gone\n', '    stock.retain(|_, count| *count > 0);\n    gone.sort();\n    gone\n'],
    ),
  },
});

const duration = rustTask('parse-duration', {
  prompt:
    'seconds() should also take compound durations such as "1h30m15s". It must never panic: empty text, a number with no unit, a unit with no number, an unknown unit and an overflow all give None.',
  files: {
    'src/lib.rs': `pub fn seconds(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.len() - 1);
    let scale = match unit {
        "h" => 3600,
        "m" => 60,
        _ => 1,
    };
    Some(number.parse::<u64>().unwrap() * scale)
}
`,
    'tests/seconds.rs': rustTest('minutes', 'assert_eq!(seconds("2m"), Some(120));'),
  },
  hidden: `assert_eq!([seconds("1h30m15s"), seconds("0s"), seconds("90m")], [Some(5415), Some(0), Some(5400)]);
    for bad in ["", "5", "1h5", "h", "1hm", "3x", "3é", "9999999999999999h", "1m18446744073709551615s", "99999999999999999999s"] {
        assert_eq!(seconds(bad), None, "{bad}");
    }`,
  solution: {
    'src/lib.rs': `pub fn seconds(text: &str) -> Option<u64> {
    let mut total = None;
    for part in text.split_inclusive(|c: char| !c.is_ascii_digit()) {
        let units = [('h', 3600), ('m', 60), ('s', 1)];
        let (number, scale) = units.iter().find_map(|&(unit, scale)| Some((part.strip_suffix(unit)?, scale)))?;
        total = Some(number.parse::<u64>().ok()?.checked_mul(scale)?.checked_add(total.unwrap_or(0))?);
    }
    total
}
`,
  },
});

const ledger = rustTask('new-variant', {
  prompt:
    'Add Entry::Refund(cents). It is parsed from "refund 250", lowers the balance, and is displayed as "refund 2.50". I also noticed that 5 cents is displayed as "0.5": fix that too.',
  files: {
    'src/lib.rs': `mod parse;
mod show;
pub use parse::parse;

#[derive(Debug, PartialEq)]
pub enum Entry {
    Sale(i64),
    Note(String),
}

pub fn balance(entries: &[Entry]) -> i64 {
    let amount = |entry: &Entry| match entry {
        Entry::Sale(cents) => *cents,
        _ => 0,
    };
    entries.iter().map(amount).sum()
}
`,
    'src/parse.rs': `use crate::Entry;

pub fn parse(line: &str) -> Option<Entry> {
    match line.split_once(' ')? {
        ("sale", cents) => cents.parse().ok().map(Entry::Sale),
        ("note", text) => Some(Entry::Note(text.into())),
        _ => None,
    }
}
`,
    'src/show.rs': `use crate::Entry;
use std::fmt;

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Entry::Sale(cents) => write!(f, "sale {}.{}", cents / 100, cents % 100),
            Entry::Note(text) => write!(f, "note {text}"),
        }
    }
}
`,
    'tests/ledger.rs': rustTest('sales', 'assert_eq!(balance(&[parse("sale 250").unwrap()]), 250);'),
  },
  hidden: `let entries = ["sale 1005", "refund 200", "note hi"].map(|line| parse(line).unwrap());
    assert_eq!((&entries[1], balance(&entries), parse("refund x")), (&Entry::Refund(200), 805, None));
    assert_eq!(entries.map(|entry| entry.to_string()), ["sale 10.05", "refund 2.00", "note hi"]);`,
  solution: {
    'src/lib.rs': edits(
      ['Sale(i64),', 'Sale(i64),\n    Refund(i64),'],
      ['_ => 0', 'Entry::Refund(cents) => -cents,\n        _ => 0'],
    ),
    'src/parse.rs': edits(['("note"', '("refund", cents) => cents.parse().ok().map(Entry::Refund),\n        ("note"']),
    'src/show.rs': edits(
      [
        'Entry::Note',
        'Entry::Refund(cents) => write!(f, "refund {}.{}", cents / 100, cents % 100),\n            Entry::Note',
      ],
      ['{}.{}', '{}.{:02}'],
    ),
  },
});

export const rustTasks = [bookings, stock, duration, ledger];
