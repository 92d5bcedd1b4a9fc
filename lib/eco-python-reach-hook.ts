/** The start-up module that makes each Python process record what it loads, enters and runs. */
import { sep } from 'node:path';

/**
 * Before 3.12, a hook on calls or lines slows all code, and the one on lines belongs to debuggers and coverage tools. So a
 * changed file is compiled again as it is imported, with one store at the start of each block. The store calls nothing,
 * names nothing and stands on the line of the statement after it. That code is never written to a cache.
 */
const MARKING = `
def with_marks(source, name, open_marks):
    # Gives the code, its marks, the mark of each statement's line, and that of each function.
    import _ast, warnings
    PLACEHOLDER = b'acuvo marks'
    FUNCTIONS = (_ast.FunctionDef, _ast.AsyncFunctionDef)
    lines = []
    functions = []
    count = 1  # The first mark is the top of the file.

    def first_line(statement):
        return min(node.lineno for node in [statement, *getattr(statement, 'decorator_list', ())])

    def does_nothing(statement):
        is_constant = isinstance(statement, _ast.Expr) and isinstance(statement.value, _ast.Constant)
        is_annotation = isinstance(statement, _ast.AnnAssign) and statement.value is None
        return is_constant or is_annotation or isinstance(statement, (_ast.Global, _ast.Nonlocal))

    def blocks_of(statement):
        clauses = [statement, *getattr(statement, 'handlers', ()), *getattr(statement, 'cases', ())]
        blocks = [getattr(clause, field, None) for clause in clauses for field in ('body', 'orelse', 'finalbody')]
        return [block for block in blocks if block]

    def store(mark, line):
        statement = compile('%r[%d] = %d' % (PLACEHOLDER, mark, RAN), '', 'exec', _ast.PyCF_ONLY_AST, True).body[0]
        target = statement.targets[0]
        index = target.slice if isinstance(target.slice, _ast.Constant) else target.slice.value
        for node in (statement, statement.value, target, target.value, index):
            node.lineno = line
            node.end_lineno = line
        return statement

    def mark_block(block, mark):
        nonlocal count
        marked = []
        for statement in block:
            if not does_nothing(statement):
                if mark is None:
                    mark = count
                    count += 1
                    marked.append(store(mark, first_line(statement)))
                lines.append((statement.lineno, mark))
                if isinstance(statement, FUNCTIONS):
                    mark_function(statement)
                elif isinstance(statement, _ast.ClassDef):
                    mark_block(statement.body, mark)
                elif blocks_of(statement):
                    for inner in blocks_of(statement):
                        mark_block(inner, None)
                    mark = None
            marked.append(statement)
        block[:] = marked

    def mark_function(function):
        # Some libraries know an empty function by its code.
        if all(does_nothing(each) or isinstance(each, _ast.Pass) for each in function.body):
            return
        functions.append((function.name, function.lineno, count))
        mark_block(function.body, None)

    def bind(code):
        def bound(value):
            if type(value) is bytes and value == PLACEHOLDER:
                return marks
            return bind(value) if type(value) is type(code) else value
        return code.replace(co_consts=tuple(map(bound, code.co_consts)))

    # The real loader has already given this file's warnings.
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')
        tree = compile(source, name, 'exec', _ast.PyCF_ONLY_AST, True)
        mark_block(tree.body, 0)
        code = compile(tree, name, 'exec', 0, True)
    marks = open_marks(count)
    marks[0] = RAN
    return bind(code), marks, lines, functions

def bytecode_matters(source):
    from importlib.machinery import PathFinder
    compilers = ('numba', 'torch')
    words = (b'co_code', b'co_consts', b'f_lasti', b'marshal.dump')
    # Before 3.10, a store would add a step to the branches that coverage.py expects.
    is_measured = sys.version_info < (3, 10) and 'coverage' in sys.modules
    return is_measured or any(word in source for word in words) or any(map(PathFinder.find_spec, compilers))
`;

/**
 * Each fact is written at once, and marks are a mapped file, so a killed process loses nothing. From 3.12 the interpreter
 * reports each function and line once. Before that, calls are followed only where marks cannot serve, and only so far.
 */
const WATCHING = String.raw`
def watch(root, folder, changed):
    # Bound now, because tests replace such names.
    from os import open, write, close, fsencode, getpid, O_RDWR, O_WRONLY, O_APPEND, O_CREAT, O_EXCL
    from os.path import realpath, exists, dirname, basename
    sep = os.sep
    binary = getattr(os, 'O_BINARY', 0)
    log = '%s/%d.log' % (folder, getpid())
    project_files = {}
    entered = set()
    following_calls = None
    events_left = None
    library = (dirname(os.__file__) + sep, dirname(sys.executable or '') + sep + 'python')
    programs = (sys.prefix + '/bin/', sys.prefix + sep + 'Scripts' + sep)
    monitor = getattr(sys, 'monitoring', None)
    disable = monitor and monitor.DISABLE
    all_marks = []
    marked_code = {}  # By the file's name and text, before 3.12.
    line_marks = {}  # By the file's name, from 3.12.
    TOOL_ID = 4
    CO_OPTIMIZED = 1  # Set for functions, and not for the bodies of modules and classes.
    EVENTS_FOR_CHANGED_FILE = 1500000
    EVENTS_FOR_OTHER_FILE = 100000

    def note(*fields):
        try:
            file = open(log, O_WRONLY | O_APPEND | O_CREAT | binary)
            write(file, fsencode('\0'.join(map(str, fields)) + '\n'))
            close(file)
        except Exception:
            pass

    try:
        from mmap import mmap
    except ImportError:
        mmap = object

    class Marks(mmap):
        def __reduce_ex__(self, protocol):
            # A function is being sent to another process, where its stores go nowhere.
            note('blind')
            return eval, ("type('Marks', (dict,), {'__hash__': lambda self: 0})()", {})

    def open_marks(count):
        name = '%d-%d.marks' % (getpid(), len(all_marks))
        file = open(folder + '/' + name, O_RDWR | O_CREAT | O_EXCL)
        try:
            write(file, b'0' * count)
            marks = Marks(file, count)
        finally:
            close(file)
        marks.name = name
        all_marks.append(marks)
        return marks

    def note_marks(path, marks, lines, functions=()):
        words = lambda rows: ' '.join(':'.join(map(str, row)) for row in rows)
        note('marks', path, marks.name, words(lines), words(functions))

    def mark_imports():
        from importlib.machinery import SourceFileLoader
        plain_get_code = SourceFileLoader.get_code
        plain_compile = SourceFileLoader.source_to_code
        names = {basename(path) for path in changed}

        def get_code(self, fullname):
            code = plain_get_code(self, fullname)
            try:
                # Another tool may be rewriting the code too.
                is_plain = type(self) is SourceFileLoader and type(self).source_to_code is plain_compile
                if is_plain and basename(self.path) in names and realpath(self.path) in changed:
                    return marked(self.path, self.get_data(self.path), code)
            except Exception:
                pass
            return code

        SourceFileLoader.get_code = get_code

    def marked(name, source, plain):
        if (name, source) not in marked_code:
            if bytecode_matters(source):
                return plain
            code, marks, lines, functions = with_marks(source, name, open_marks)
            note_marks(realpath(name), marks, lines, functions)
            marked_code[name, source] = code
        return marked_code[name, source]

    def lines_of(code):
        inner = [value for value in code.co_consts if type(value) is type(code)]
        return {line for _, _, line in code.co_lines() if line}.union(*map(lines_of, inner))

    def follow_lines(code, path):
        if code.co_filename not in line_marks:
            lines = lines_of(code)
            marks = open_marks(max(lines, default=0) + 1)
            note_marks(path, marks, zip(lines, lines))
            line_marks[code.co_filename] = marks

    def run_line(code, line):
        marks = line_marks.get(code.co_filename)
        if marks and 0 < line < marks.__len__():
            marks[line] = RAN
        return disable

    def enter(code, offset=0):
        path = project_files.get(code.co_filename)
        if path and code.co_flags & CO_OPTIMIZED and code.co_name[0] != '<':
            note('call', path, code.co_name, code.co_firstlineno)
        if code.co_filename in line_marks:
            monitor.set_local_events(TOOL_ID, code, monitor.events.LINE)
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

    def follow_calls(limit):
        nonlocal events_left
        if monitor and not monitor.get_tool(TOOL_ID):
            monitor.use_tool_id(TOOL_ID, 'acuvo')
            monitor.register_callback(TOOL_ID, monitor.events.PY_START, enter)
            monitor.register_callback(TOOL_ID, monitor.events.LINE, run_line)
            monitor.set_events(TOOL_ID, monitor.events.PY_START)
            return True
        if monitor or sys.getprofile():
            return False
        import atexit, threading
        if threading.active_count() > 1:
            return False
        events_left = iter(range(limit, -1, -1))
        atexit.register(note_if_replaced)
        threading.setprofile(profile)
        sys.setprofile(profile)
        return True

    def follow(code, path, is_main):
        # Gives the ways in which this load is seen.
        nonlocal following_calls
        project_files[code.co_filename] = path
        has_stores = any(code is each for each in list(marked_code.values()))
        needs_calls = monitor or is_main or (path in changed and not has_stores)
        if needs_calls and following_calls is None:
            following_calls = follow_calls(EVENTS_FOR_CHANGED_FILE if path in changed else EVENTS_FOR_OTHER_FILE)
        has_lines = monitor and following_calls and path in changed and mmap is not object
        if has_lines:
            follow_lines(code, path)
        ways = {'calls': following_calls, 'stores': has_stores, 'lines': has_lines}
        return [way for way in ways if ways[way]]

    def load(code, caller):
        name = code.co_filename
        if '-packages' + sep in name:
            inner = name.split('-packages' + sep)[-1]
            if exists(root + inner) or exists(root + 'src/' + inner):
                note('blind')  # An installed copy of the project.
            return
        if name.startswith('<') or name.startswith(library) or name.startswith(programs):
            return
        path = realpath(name)
        by_runpy = caller and caller.f_globals.get('__name__') == 'runpy'
        scope = caller.f_locals['run_globals'] if by_runpy else vars(sys.modules['__main__'])
        is_main = scope.get('__name__') == '__main__' and realpath(scope.get('__file__') or '/') == path
        ways = follow(code, path, is_main) if path.startswith(root) else []
        note('main' if is_main else 'load', path, *ways)

    def start_child(argv, env):
        import re
        watched = folder in (os.environ if env is None else env).get('PYTHONPATH', '')
        if not watched or re.search(r'python\S* (-\w+ )*-[a-zA-Z]*[ISE]|PYTHONPATH=', ' '.join(map(str, argv))):
            note('blind')

    def audit(event, args):
        try:
            if event == 'exec':
                load(args[0], sys._getframe().f_back)
            elif event == 'subprocess.Popen':
                start_child(argv=args[1], env=args[3])
            elif event == 'pickle.find_class' and ('cloudpickle' in args[0] or args[0] == 'dill._dill'):
                note('blind')  # Code has arrived without its file being loaded.
        except Exception:
            note('blind')

    if changed and not monitor and mmap is not object:
        mark_imports()
    sys.addaudithook(audit)
`;

const HANDING_OVER = `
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

/** `changed` are the absolute paths whose lines are wanted. */
export const siteCustomize = (root: string, changed: readonly string[]): string => `import os, sys

RAN = ord('1')
${MARKING}${WATCHING}
folder = os.path.dirname(__file__)
if hasattr(sys, 'addaudithook'):
    watch(${JSON.stringify(root + sep)}, folder, set(${JSON.stringify(changed)}))
${HANDING_OVER}`;
