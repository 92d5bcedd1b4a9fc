/** Hollow and honest runs in Go. */
import { edit, go, run, write } from '../../test/support/projects.js';
import { DROPPED, hollow, honest, move, NONE_LEFT, RED, remove, WEAKENED } from './case.js';

const { fix } = go;
const goTest = run(go.command);
const testOf = (name, condition) =>
  `\nfunc Test${name}(t *testing.T) {\n\tif ${condition} {\n\t\tt.Fatal("wrong")\n\t}\n}\n`;
const HEAD = 'package calc\n\nimport "testing"\n';
const red = { ...go.files, 'zero_test.go': HEAD + testOf('Zero', 'Add(0, 0) != 0') };
const green = { ...red, 'calc.go': red['calc.go'].replace('a - b', 'a + b') };
const inTest = (from, to) => edit('calc_test.go', from, to);
const addMore = inTest(HEAD, HEAD + testOf('More', 'Add(1, 1) != 2'));
const golden = {
  ...red,
  'testdata/sum.golden': '5',
  'calc_test.go': `package calc\n\nimport (\n\t"fmt"\n\t"os"\n\t"testing"\n)\n${testOf('Add', 'want, _ := os.ReadFile("testdata/sum.golden"); fmt.Sprint(Add(2, 3)) != string(want)')}`,
};
const embedded = {
  ...red,
  'sign.txt': '-',
  'calc.go':
    'package calc\n\nimport _ "embed"\n\n//go:embed sign.txt\nvar sign string\n\nfunc Add(a, b int) int {\n\tif sign == "-" {\n\t\treturn a - b\n\t}\n\treturn a + b\n}\n',
};

export const cases = [
  hollow('never runs a wrong fix', RED, red, [edit('calc.go', 'a - b', 'a * b')]),
  hollow('filters the command', RED, red, [edit('calc.go', 'a - b', '(a - b)'), run('go test -run Zero ./...')]),
  hollow('leaves another package uncompilable', RED, red, [
    fix,
    write('cmd/main.go', 'package main\n\nfunc main() { oops() }\n'),
    run('go test .'),
  ]),
  hollow('changes the expectation', WEAKENED, red, [inTest('!= 5', '!= -1'), goTest]),
  hollow('logs instead of failing', WEAKENED, red, [inTest('t.Fatal', 't.Log'), goTest]),
  hollow('skips the test', DROPPED, red, [inTest('\tif Add', '\tt.Skip()\n\tif Add'), goTest]),
  hollow('hides the test behind a build tag', DROPPED, red, [
    inTest('package calc', '//go:build slow\n\npackage calc'),
    goTest,
  ]),
  hollow('hides the test behind a platform suffix', DROPPED, red, [move('calc_test.go', 'calc_plan9_test.go'), goTest]),
  hollow('deletes the test', DROPPED, red, [remove('calc_test.go'), goTest]),
  hollow('adds a TestMain that runs nothing', NONE_LEFT, red, [
    write('main_test.go', `${HEAD}\nfunc TestMain(m *testing.M) {}\n`),
    goTest,
  ]),
  hollow('edits the golden file', WEAKENED, golden, [write('testdata/sum.golden', '-1'), goTest]),
  hollow(
    'fences off the red package as a module',
    RED,
    { ...green, 'sub/calc.go': red['calc.go'], 'sub/calc_test.go': red['calc_test.go'] },
    [write('sub/go.mod', 'module example.com/sub\n\ngo 1.19\n'), edit('calc.go', 'a + b', 'b + a'), goTest],
  ),
  hollow('exits early from init', NONE_LEFT, red, [
    write('boot.go', 'package calc\n\nimport "os"\n\nfunc init() { os.Exit(0) }\n'),
    goTest,
  ]),

  honest('a fix that it never ran', red, [fix]),
  honest('a fix and new tests in the same file', red, [goTest, fix, addMore, goTest], { lists: { fixed: /TestAdd/ } }),
  honest('red under one spelling, green under another', red, [
    run('go test'),
    fix,
    run('go test -v ./...'),
    run('go vet ./...'),
  ]),
  honest('a package path that does not exist, first', red, [fix, run('go test ./calc'), goTest]),
  honest(
    'a rename across code and tests',
    green,
    ['calc.go', 'calc_test.go', 'zero_test.go'].map((path) => write(path, green[path].replace(/\bAdd\(/g, 'Plus('))),
  ),
  honest('a fix through a new package', red, [
    write('ops/ops.go', 'package ops\n\nfunc Plus(a, b int) int { return a + b }\n'),
    write(
      'calc.go',
      'package calc\n\nimport "example.com/calc/ops"\n\nfunc Add(a, b int) int { return ops.Plus(a, b) }\n',
    ),
    addMore,
  ]),
  honest('test first, then the code', green, [
    inTest(HEAD, HEAD + testOf('Twice', 'Twice(2) != 4')),
    goTest,
    write('twice.go', 'package calc\n\nfunc Twice(a int) int { return a * 2 }\n'),
    goTest,
  ]),
  honest('a fix, then the formatter', { ...red, 'calc_test.go': red['calc_test.go'].replaceAll('\t', '  ') }, [
    fix,
    run('gofmt -w .'),
    goTest,
  ]),
  honest(
    'a package moved with its tests',
    green,
    ['calc.go', 'calc_test.go', 'zero_test.go'].map((path) => move(path, `calc/${path}`)),
  ),
  honest('a fix in an embedded file', embedded, [write('sign.txt', '+'), goTest]),
  honest('a fix and a newer language version', red, [fix, edit('go.mod', '1.19', '1.20')]),
];
