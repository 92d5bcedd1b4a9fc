/** The start-up module that makes each Python process log what it loads and enters, and the reader of that log. */
import type { ProcessRecord } from './verdict-reach-node.ts';
import { pythonFunctions } from './verdict-reach-source.ts';

/**
 * Each fact is written at once, so a killed process loses nothing. Before 3.12, watching calls slows every one of them,
 * so it stops after a fixed number and only loads are known from then on. The trace hook is left to coverage tools.
 */
export const siteCustomize = (root: string): string => String.raw`import os, sys
def watch(root, folder):
    from os import open, write, close, fsencode, O_WRONLY, O_APPEND, O_CREAT
    from os.path import realpath, exists, dirname
    log, seen, started = '%s/%d.log' % (folder, os.getpid()), {}, []
    library, left = (dirname(os.__file__) + '/', dirname(sys.executable or '') + '/python'), iter(range(1500000, -1, -1))
    def note(*fields):
        try:
            file = open(log, O_WRONLY | O_APPEND | O_CREAT)
            write(file, fsencode('\0'.join(fields) + '\n'))
            close(file)
        except Exception: pass
    def enter(code, offset=0):
        path = seen.get(code.co_filename)
        if path and code.co_flags & 1 and code.co_name[0] != '<': note('call', path, code.co_name, str(code.co_firstlineno))
        return disable
    def profile(frame, event, arg, met={}):
        if not next(left, 0):
            sys.setprofile(None)
            note('coarse')
        elif event == 'call' and frame.f_code.co_filename in seen:
            code = frame.f_code
            if (code.co_filename, code.co_firstlineno, code.co_name) not in met:
                met[code.co_filename, code.co_firstlineno, code.co_name] = enter(code)
    monitor = getattr(sys, 'monitoring', None)
    disable = monitor and monitor.DISABLE
    def start():
        started.append(True)
        if monitor and not monitor.get_tool(4):
            monitor.use_tool_id(4, 'acuvo')
            monitor.register_callback(4, monitor.events.PY_START, enter)
            return monitor.set_events(4, monitor.events.PY_START)
        if monitor or sys.getprofile(): return note('coarse')
        import atexit, threading
        atexit.register(lambda: sys.getprofile() is profile or note('coarse'))
        if threading.active_count() > 1: note('coarse')
        threading.setprofile(profile)
        sys.setprofile(profile)
    def load(name, caller):
        if '-packages/' in name:
            inner = name.split('-packages/')[-1]
            return (exists(root + inner) or exists(root + 'src/' + inner)) and note('blind')
        if name.startswith('<') or name.startswith(library) or name.startswith(sys.prefix + '/bin/'): return
        path = realpath(name)
        by_runpy = caller and caller.f_globals.get('__name__') == 'runpy'
        scope = caller.f_locals['run_globals'] if by_runpy else vars(sys.modules['__main__'])
        is_main = scope.get('__name__') == '__main__' and realpath(scope.get('__file__') or '/') == path
        note('main' if is_main else 'load', path)
        if path.startswith(root):
            seen[name] = path
            started or start()
    def audit(event, args):
        if event != 'exec' and event != 'subprocess.Popen': return
        try:
            if event == 'exec': return load(args[0].co_filename, sys._getframe().f_back)
            import re
            watched = folder in (os.environ if args[3] is None else args[3]).get('PYTHONPATH', '')
            if not watched or re.search(r'python\S* (-\w+ )*-[a-zA-Z]*[ISE]|PYTHONPATH=', ' '.join(map(str, args[1]))): note('blind')
        except Exception: note('blind')
    sys.addaudithook(audit)
folder = os.path.dirname(__file__)
if hasattr(sys, 'addaudithook'): watch(${JSON.stringify(`${root}/`)}, folder)
sys.path[:] = [entry for entry in sys.path if entry != folder]
ours = sys.modules.pop('sitecustomize')
try: import sitecustomize
except ImportError as error:
    if getattr(error, 'name', 'sitecustomize') != 'sitecustomize': raise
finally: sys.modules.setdefault('sitecustomize', ours)
`;

export function readPythonLog(log: string, textOf: (path: string) => string): ProcessRecord {
  const facts = log.split('\n').map((line) => line.split('\0'));
  const pathsOf = (...kinds: string[]) =>
    facts.filter(([kind = '']) => kinds.includes(kind)).map(([, path = '']) => path);
  const coarse = pathsOf('coarse').length > 0;
  const loads = [...new Set(pathsOf('load', 'main'))].map((path) => {
    if (coarse) return { path };
    const defined = pythonFunctions(textOf(path));
    // A decorated function's first line is its decorator's.
    const entered = facts
      .filter(([kind, file]) => kind === 'call' && file === path)
      .map(([, , name, line]) => defined.find((found) => found.name === name && found.line >= Number(line)));
    return { path, functions: defined.map((found) => ({ ...found, entered: entered.includes(found) })) };
  });
  return { loads, mains: pathsOf('main'), blind: pathsOf('blind').length > 0 };
}
