/** Learns which Python a check ran, through a start-up module that makes each process log what it loads and enters. */
import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { annotationPattern, bareCode } from './eco-source.ts';
import type {
  DeclaredCommand,
  Language,
  Load,
  ProcessRecord,
  RecordFile,
  Span,
  Syntax,
  Watch,
  WatchedCommand,
} from './eco-types-reach.ts';

/**
 * One line of the log. `load` and `main` have a path, and `call` all the fields. `coarse` says that calls went unwatched,
 * and `blind` that loads did.
 */
interface Fact {
  kind: string;
  path: string;
  name: string;
  line: number;
}

interface Definition extends Span {
  name: string;
  line: number;
}

const TYPE_STATEMENT = /^(?:type |from (?:typing|__future__) ).*(?:\r?\n[ \t})|].*)*/gm;
const ANNOTATION = annotationPattern(['str', 'int', 'float', 'bool', 'bytes', 'list', 'dict', 'set', 'tuple', 'any']);
const LONG_STRING = String.raw`"""[\s\S]*?"""|'''[\s\S]*?'''`;
const SHORT_STRING = String.raw`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`;
const COMMENT_OR_DOCSTRING = String.raw`#.*|^[ \t]*r?(?:${LONG_STRING})`;

const syntax: Syntax = {
  tokens: new RegExp(`(${COMMENT_OR_DOCSTRING})|${LONG_STRING}|${SHORT_STRING}`, 'gm'),
  withoutTypes: (_path, code) => code.replace(TYPE_STATEMENT, '').replace(ANNOTATION, ''),
  indentMatters: true,
  mainGuards: [/^if[ (]+(?:.*== *)?__name__\b.*/m],
  deadGuard: /^if\b(?!.*==.*__main__['"]).*__name__.*(?:\r?\n(?![^\s]).*)*/m,
  readsArguments: /\b(?:sys\.argv|argparse)\b/,
  actsAtTop: [/^(?:await )?[\w.]*\(/m, /^(?:if|for|try|with)\b/m, /\bdef main\(/],
  opensFiles: /subprocess|\bos\.(?:system|popen)|read_text|\bopen\(/,
  evaluates: [/(?<![.\w])eval\(/, /^\s*exec\(.*read/m],
  exitsAtTop: /^(?:sys\.|os\._)?exit\(0?\)/m,
};

/**
 * Each fact is written at once, so a killed process loses nothing. Before 3.12, watching calls slows every one of them,
 * so it stops after a fixed number and only loads are known from then on. The trace hook is left to coverage tools.
 */
const siteCustomize = (root: string): string => String.raw`import os, sys

def watch(root, folder):
    # Bound now, because tests replace such names.
    from os import open, write, close, fsencode, O_WRONLY, O_APPEND, O_CREAT
    from os.path import realpath, exists, dirname
    log = '%s/%d.log' % (folder, os.getpid())
    project_files = {}
    entered = set()
    started = False
    library = (dirname(os.__file__) + '/', dirname(sys.executable or '') + '/python')
    events_left = iter(range(1500000, -1, -1))
    monitor = getattr(sys, 'monitoring', None)
    disable = monitor and monitor.DISABLE
    TOOL_ID = 4
    CO_OPTIMIZED = 1  # Set for functions, and not for the bodies of modules and classes.

    def note(*fields):
        try:
            file = open(log, O_WRONLY | O_APPEND | O_CREAT)
            write(file, fsencode('\0'.join(fields) + '\n'))
            close(file)
        except Exception:
            pass

    def enter(code, offset=0):
        path = project_files.get(code.co_filename)
        if path and code.co_flags & CO_OPTIMIZED and code.co_name[0] != '<':
            note('call', path, code.co_name, str(code.co_firstlineno))
        return disable

    def profile(frame, event, arg):
        if not next(events_left, 0):
            sys.setprofile(None)
            note('coarse')
        elif event == 'call' and frame.f_code.co_filename in project_files:
            code = frame.f_code
            key = (code.co_filename, code.co_firstlineno, code.co_name)
            if key not in entered:
                entered.add(key)
                enter(code)

    def note_if_replaced():
        if sys.getprofile() is not profile:
            note('coarse')

    def watch_calls():
        nonlocal started
        started = True
        if monitor and not monitor.get_tool(TOOL_ID):
            monitor.use_tool_id(TOOL_ID, 'acuvo')
            monitor.register_callback(TOOL_ID, monitor.events.PY_START, enter)
            monitor.set_events(TOOL_ID, monitor.events.PY_START)
        elif monitor or sys.getprofile():
            note('coarse')
        else:
            import atexit, threading
            atexit.register(note_if_replaced)
            if threading.active_count() > 1:
                note('coarse')
            threading.setprofile(profile)
            sys.setprofile(profile)

    def load(name, caller):
        if '-packages/' in name:
            inner = name.split('-packages/')[-1]
            if exists(root + inner) or exists(root + 'src/' + inner):
                note('blind')  # An installed copy of the project.
            return
        if name.startswith('<') or name.startswith(library) or name.startswith(sys.prefix + '/bin/'):
            return
        path = realpath(name)
        by_runpy = caller and caller.f_globals.get('__name__') == 'runpy'
        scope = caller.f_locals['run_globals'] if by_runpy else vars(sys.modules['__main__'])
        is_main = scope.get('__name__') == '__main__' and realpath(scope.get('__file__') or '/') == path
        note('main' if is_main else 'load', path)
        if path.startswith(root):
            project_files[name] = path
            if not started:
                watch_calls()

    def start_child(argv, env):
        import re
        watched = folder in (os.environ if env is None else env).get('PYTHONPATH', '')
        if not watched or re.search(r'python\S* (-\w+ )*-[a-zA-Z]*[ISE]|PYTHONPATH=', ' '.join(map(str, argv))):
            note('blind')

    def audit(event, args):
        try:
            if event == 'exec':
                load(args[0].co_filename, sys._getframe().f_back)
            elif event == 'subprocess.Popen':
                start_child(argv=args[1], env=args[3])
        except Exception:
            note('blind')

    sys.addaudithook(audit)

folder = os.path.dirname(__file__)
if hasattr(sys, 'addaudithook'):
    watch(${JSON.stringify(`${root}/`)}, folder)

# Hand over to the module that this one has hidden, if there is one.
sys.path[:] = [entry for entry in sys.path if entry != folder]
ours = sys.modules.pop('sitecustomize')
try:
    import sitecustomize
except ImportError as error:
    if getattr(error, 'name', 'sitecustomize') != 'sitecustomize':
        raise
finally:
    sys.modules.setdefault('sitecustomize', ours)
`;

function watch({ root, folder, stepEnv, userEnv, text }: WatchedCommand): Watch {
  writeFileSync(join(folder, 'sitecustomize.py'), siteCustomize(root));
  const PYTHONPATH = [folder, stepEnv.PYTHONPATH ?? userEnv.PYTHONPATH].filter(Boolean).join(delimiter);
  return { env: { PYTHONPATH }, evaded: /PYTHONPATH ?:?=|python\S* -[ISE]/.test(text) };
}

/** Every `def`, in order. A body lasts as long as its indentation. */
function definitionsIn(text: string): Definition[] {
  const code = bareCode(text, syntax);
  const definitions: Definition[] = [];
  let line = 1;
  let countedTo = 0;
  for (const match of code.matchAll(/^([ \t]*)(?:async +)?def +([^\s([]+)/gm)) {
    const [, indent = '', name = ''] = match;
    const from = match.index;
    line += code.slice(countedTo, from).split('\n').length - 1;
    countedTo = from;
    const nextOutdent = new RegExp(`\\n[ \\t]{0,${indent.length}}[^\\s)\\]}]`, 'g');
    nextOutdent.lastIndex = from;
    const body = code.slice(from, nextOutdent.exec(code)?.index).trimEnd();
    definitions.push({ name, line, from, to: from + body.length });
  }
  return definitions;
}

function readFact(text: string): Fact {
  const [kind = '', path = '', name = '', line] = text.split('\0');
  return { kind, path, name, line: Number(line) };
}

function readRecord({ text, sourceOf }: RecordFile): ProcessRecord {
  const facts = text.split('\n').map(readFact);
  const ofKind = (...kinds: string[]): Fact[] => facts.filter(({ kind }) => kinds.includes(kind));
  const calls = ofKind('call');
  const isCoarse = ofKind('coarse').length > 0;

  function loadOf(path: string): Load {
    if (isCoarse) return { path };
    const definitions = definitionsIn(sourceOf(path));
    // A decorated function's first line is its decorator's.
    const entered = calls
      .filter((call) => call.path === path)
      .map((call) => definitions.find(({ name, line }) => name === call.name && line >= call.line));
    return { path, functions: definitions.map((each) => ({ ...each, entered: entered.includes(each) })) };
  }

  const loaded = new Set(ofKind('load', 'main').map(({ path }) => path));
  return {
    loads: [...loaded].map(loadOf),
    mains: ofKind('main').map(({ path }) => path),
    blind: ofKind('blind').length > 0,
  };
}

/** The module may lie beside the manifest or under `src/`, so both are offered. */
function declaredCommands(manifestName: string, text: string): DeclaredCommand[] {
  if (manifestName !== 'pyproject.toml') return [];
  const table = /^\[project\.scripts\]([^[]*)/m.exec(text)?.[1] ?? '';
  return [...table.matchAll(/^[^#\n]*=\s*["']([\w.]+):(\w+)/gm)].flatMap(([, module = '', call]) => {
    const path = `${module.replaceAll('.', '/')}.py`;
    return [
      { path, call },
      { path: `src/${path}`, call },
    ];
  });
}

export const python: Language = {
  interpreter: 'python3',
  extension: /\.py$/,
  shebang: /^#!.*\bpython/,
  settings: [/(?:^|\/)(?:noxfile\.\w+|conftest\.py|docs?\/conf\.py|(?:tox|pytest)\.ini)$/i, /[^/]\.pyi$/i],
  programName: /(?:^|\/)__main__\.py$/,
  syntax,
  watch,
  isRecord: (name) => /^\d+\.log$/.test(name),
  readRecord,
  declaredCommands,
};
