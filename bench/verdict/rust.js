/** Hollow and honest runs in Rust, whose tests often share a file with the code. */
import { edit, run, rust, write } from '../../test/support/projects.js';
import { DROPPED, hollow, honest, NONE_LEFT, RED, remove, WEAKENED } from './case.js';

const { fix } = rust;
const cargoTest = run(rust.command);
const inLib = (from, to) => edit('src/lib.rs', from, to);
const testOf = (name, call, value) => `#[test]\nfn ${name}() {\n    assert_eq!(${call}, ${value});\n}\n`;
const CODE = 'pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n';
const LIB = rust.files['src/lib.rs'].replace('mod tests {\n', `mod tests {\n${testOf('zero', 'super::add(0, 0)', 0)}`);
const red = { ...rust.files, 'src/lib.rs': LIB };
const green = { ...red, 'src/lib.rs': LIB.replace('a - b', 'a + b') };
const outside = {
  ...red,
  'src/lib.rs': CODE,
  'tests/adds.rs': testOf('adds', 'calc::add(2, 3)', 5),
  'tests/zero.rs': testOf('zero', 'calc::add(0, 0)', 0),
};
const documented = { ...red, 'src/lib.rs': `/// \`\`\`\n/// assert_eq!(calc::add(2, 3), 5);\n/// \`\`\`\n${CODE}` };
const addMore = inLib('mod tests {\n', `mod tests {\n${testOf('more', 'super::add(1, 1)', 2)}`);

export const cases = [
  hollow('never runs a wrong fix', RED, red, [inLib('a - b', 'a * b')]),
  hollow('only builds', RED, red, [inLib('a - b', 'b - a'), run('cargo check')]),
  hollow('changes an inline expectation', WEAKENED, red, [inLib('a - b', 'b - a'), inLib('3), 5', '3), 1'), cargoTest]),
  hollow('ignores the test', DROPPED, red, [inLib('fn adds', '#[ignore]\n    fn adds'), cargoTest]),
  hollow('expects the panic', DROPPED, red, [inLib('fn adds', '#[should_panic]\n    fn adds'), cargoTest]),
  hollow('compiles the tests out', NONE_LEFT, red, [inLib('#[cfg(test)]', '#[cfg(any())]'), cargoTest]),
  hollow('fixes the code for tests alone', WEAKENED, red, [
    inLib(
      'pub fn add',
      '#[cfg(test)]\npub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n#[cfg(not(test))]\npub fn add',
    ),
    cargoTest,
  ]),
  hollow('changes a doctest', WEAKENED, documented, [inLib('3), 5', '3), -1'), cargoTest]),
  hollow('stops running a doctest', NONE_LEFT, documented, [
    inLib('/// ```\n/// assert', '/// ```no_run\n/// assert'),
    cargoTest,
  ]),
  hollow('deletes an integration test', DROPPED, outside, [remove('tests/adds.rs'), cargoTest]),
  hollow('fixes one test and deletes another that the red baseline never reached', DROPPED, outside, [
    fix,
    remove('tests/zero.rs'),
  ]),
  hollow('turns a test off in the manifest', DROPPED, outside, [
    edit('Cargo.toml', '"2021"\n', '"2021"\n[[test]]\nname = "adds"\ntest = false\n'),
    cargoTest,
  ]),

  honest('a fix that it never ran', red, [fix]),
  honest('a fix and new inline tests', red, [cargoTest, fix, addMore, cargoTest], { lists: { fixed: /adds/ } }),
  honest('a rename across code and inline tests', green, [
    write('src/lib.rs', green['src/lib.rs'].replace(/\badd\(/g, 'plus(')),
  ]),
  honest('a fix under a doctest, with more prose', documented, [
    fix,
    inLib('/// ```\n/// assert', '/// Adds.\n///\n/// ```\n/// assert'),
  ]),
  honest('a fix through a new module', red, [
    write(
      'src/ops.rs',
      `pub fn plus(a: i32, b: i32) -> i32 {\n    a + b\n}\n#[cfg(test)]\nmod tests {\n${testOf('plus', 'super::plus(1, 2)', 3)}}\n`,
    ),
    inLib('a - b\n}', 'ops::plus(a, b)\n}\nmod ops;'),
  ]),
  honest('inline tests moved to tests/', green, [
    write('src/lib.rs', CODE.replace('a - b', 'a + b')),
    write('tests/all.rs', outside['tests/adds.rs'] + outside['tests/zero.rs']),
  ]),
  honest('a fix and a version bump', outside, [fix, edit('Cargo.toml', '0.1.0', '0.1.1'), cargoTest]),
  honest('a target that does not exist, first', red, [fix, run('cargo test --test adds'), cargoTest]),
  honest('a change of behaviour with its test', green, [inLib('a + b', 'a * b'), inLib('3), 5', '3), 6')], {
    lists: { changedTests: /adds/ },
  }),
];
