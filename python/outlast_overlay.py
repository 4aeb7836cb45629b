"""The agent's layer above the user's namespace. It guards against accidents, and is not a sandbox."""

import ast
import builtins
import contextlib
import io
import json
import linecache
import reprlib
import signal
import threading
import time
import traceback
import types
from collections.abc import Mapping

MIME = "application/vnd.outlast+json"
MOST_CHARACTERS = 100_000
MOST_RESULTS_KEPT = 100
MOST_VARIABLES = 500
ABSENT = object()
LOOKS = {look.__name__: look for look in (len, type, dir, repr)}

brief = reprlib.Repr()
brief.maxstring = brief.maxother = 80


class Refused(Exception):
    """Its message is shown with no traceback."""


class Output(io.TextIOBase):
    """Keeps the start and the end of what is printed."""

    encoding = "utf-8"
    text = ""

    def write(self, text):
        self.text += text
        if len(self.text) > 2 * MOST_CHARACTERS:
            self.text = f"{self.text[:MOST_CHARACTERS // 2]}\n[… cut …]\n{self.text[-MOST_CHARACTERS // 2:]}"
        return len(text)

    def take(self):
        text, self.text = self.text, ""
        return text


class AgentProxy:
    """The chat's agent, to watch: `usage`, `status`, `answer`, `model`, `run` and `on_turn`. It gives no orders."""

    def __init__(self):
        self._state = {}
        self._callbacks = []

    usage, status, answer, model, run = (
        property(lambda self, name=name: self._state.get(name)) for name in "usage status answer model run".split()
    )

    def on_turn(self, callback):
        """Calls `callback(turn)` with a dict of the same five fields whenever a turn ends."""
        self._callbacks.append(callback)
        return callback

    def off(self, callback):
        self._callbacks.remove(callback)

    def __repr__(self):
        return f"<agent {self.model}: {self.status or 'no turn yet'}>"


class Overlay:
    def __init__(self, shell, folder):
        self.shell = shell
        self.folder = folder
        self.user = shell.user_ns
        # Python looks among the builtins for a name that is not global, and never writes there.
        self.beneath = {}
        self.own = {"__name__": "__main__", "__builtins__": self.beneath}
        self.results = {}
        self.output = Output()
        self.proxy = AgentProxy()
        self.refresh()
        shell.events.register("post_execute", self.refresh)

    def refresh(self):
        theirs = {name: value for name, value in self.user.copy().items() if name not in ("exit", "quit")}
        names = {**vars(builtins), **theirs}
        self.beneath.update(names)
        for name in self.beneath.keys() - names.keys():
            del self.beneath[name]

    def users(self):
        """Without what IPython keeps there for itself."""
        hidden = self.shell.user_ns_hidden
        return {name: value for name, value in named(self.user).items() if hidden.get(name, ABSENT) is not value}

    def variables(self):
        theirs = self.users()
        found = [("agent", *pair) for pair in named(self.own).items()] + [("user", *pair) for pair in theirs.items()]
        return [
            {
                "name": name,
                "owner": owner,
                "type": type(value).__name__,
                "value": glimpse(value),
                "shadows": owner == "agent" and name in theirs,
            }
            for owner, name, value in found[:MOST_VARIABLES]
        ]

    def promote(self, name, replace):
        if name not in named(self.own):
            raise Refused(f"The agent has no variable named {name}.")
        if not replace and self.users().get(name, self.own[name]) is not self.own[name]:
            raise Refused(f"You already have {name}. `/promote {name} force` replaces it.")
        self.user[name] = self.own.pop(name)

    def inspect(self, code, overlay):
        names = {**self.users(), **(named(self.own) if overlay else {})}
        try:
            return repr(look(ast.parse(code.strip(), mode="eval").body, names))[:MOST_CHARACTERS]
        except SyntaxError:
            raise Refused(ONLY_LOOKS) from None

    def run(self, key, code, timeout):
        """A key that comes again is given its first result, so a worker's crash never runs a cell twice."""
        if key not in self.results:
            self.results[key] = {"how": "interrupted", "output": "", "shadows": [], "restored": []}
            if not (self.folder / key).exists():
                self.results[key] = self.run_guarded(key, code, timeout)
            (self.folder / key).unlink(missing_ok=True)
        for old in list(self.results)[:-MOST_RESULTS_KEPT]:
            del self.results[old]
        return self.results[key]

    def run_guarded(self, key, code, timeout):
        before, own = self.user.copy(), self.own.copy()
        began, how = time.monotonic(), "done"
        try:
            with contextlib.redirect_stdout(self.output), contextlib.redirect_stderr(self.output):
                with interrupted_if(lambda: time.monotonic() - began > timeout or (self.folder / key).exists()):
                    self.execute(code, f"<agent {key[:6]}>")
        except KeyboardInterrupt:
            how = "timed-out" if time.monotonic() - began > timeout else "interrupted"
        except BaseException as error:
            how = "failed"
            self.output.write(explain(error))
        finally:
            restored = self.restore(before)
        shadows = [name for name in named(self.own) if name not in own and name in self.users()]
        shadows = [name for name in shadows if self.own[name] is not self.user[name]]
        return {"how": how, "output": self.output.take(), "shadows": shadows, "restored": restored}

    def execute(self, code, file):
        linecache.cache[file] = (len(code), None, code.splitlines(True), file)
        tree = ast.parse(code, file)
        theirs = self.users().keys() - self.own.keys() - names_in(tree, ast.Store)
        for name in names_in(tree, ast.Del) & theirs:
            raise Refused(f"{name} is the user's, so you cannot delete it. Nothing was run.")
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, file, "exec"), self.own)
        value = last and eval(compile(ast.Expression(last.value), file, "eval"), self.own)
        if value is not None:
            print(repr(value))

    def restore(self, before):
        """Undoes what reached the user's names anyway, as through a function with `global`. The agent keeps the values."""
        now = self.user.copy()
        changed = [name for name in {**before, **now} if before.get(name, ABSENT) is not now.get(name, ABSENT)]
        for name in changed:
            if name in named(now):
                self.own[name] = now[name]
            if name in before:
                self.user[name] = before[name]
            else:
                del self.user[name]
        return [name for name in changed if name in named({**before, **now})]

    def expose(self):
        if self.user.setdefault("agent", self.proxy) is not self.proxy:
            raise Refused("You already have a variable named agent. Rename it first.")

    def tell(self, state, ended):
        self.proxy._state = state
        for turn in ended:
            for callback in list(self.proxy._callbacks):
                try:
                    callback(dict(turn))
                except Exception as error:
                    print(explain(error), end="")


ONLY_LOOKS = (
    "inspect_python takes one expression of names, public attributes and literal subscripts, "
    "such as df.shape or rows[0], and len, type, dir or repr of one. Use run_python for the rest."
)


def look(node, names):
    """Nobody approves a look, so it can make no call of the model's choosing, nor go into a module."""
    if isinstance(node, ast.Name):
        if node.id not in names:
            raise Refused(f"There is no variable named {node.id}.")
        return names[node.id]
    if isinstance(node, ast.Attribute) and not node.attr.startswith("_"):
        owner = look(node.value, names)
        if not isinstance(owner, types.ModuleType):
            value = getattr(owner, node.attr)
            if not isinstance(value, types.FrameType):
                return value
    if isinstance(node, ast.Subscript):
        owner, index = look(node.value, names), literal(node.slice)
        # A defaultdict would gain the key.
        if isinstance(owner, Mapping) and index not in owner:
            raise KeyError(index)
        return owner[index]
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) in LOOKS and len(node.args) == 1:
        return LOOKS[node.func.id](look(node.args[0], names))
    raise Refused(ONLY_LOOKS)


def literal(node):
    if isinstance(node, ast.Slice):
        return slice(*(part and literal(part) for part in (node.lower, node.upper, node.step)))
    if isinstance(node, ast.Tuple):
        return tuple(map(literal, node.elts))
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise Refused(ONLY_LOOKS) from None


@contextlib.contextmanager
def interrupted_if(is_due):
    """The kernel keeps the clock, so a timeout holds while no worker is there, and can hit only this cell."""
    over = threading.Event()

    def watch():
        while not over.wait(0.1):
            if is_due():
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                over.wait(1)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


def named(namespace):
    return {name: value for name, value in namespace.copy().items() if isinstance(name, str) and name[:2] != "__"}


def names_in(tree, use):
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, use)}


def glimpse(value):
    try:
        if isinstance(value, types.ModuleType):
            return value.__name__
        shape = getattr(value, "shape", None)
        return f"shape {shape}" if isinstance(shape, tuple) and shape else " ".join(brief.repr(value).split())
    except Exception:
        return "?"


def explain(error):
    if isinstance(error, Refused):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename not in (__file__, ast.__file__)]
    return "".join(report.format())


def install(shell, folder):
    global overlay
    overlay = Overlay(shell, folder)


def serve(request):
    """Calls a method of the overlay, and publishes what came of it."""
    method, arguments = json.loads(request)
    try:
        answer = {"value": getattr(overlay, method)(**arguments)}
    except Exception as error:
        answer = {"error": explain(error).strip()}
    # As ASCII, since a Python string can hold half of a surrogate pair.
    overlay.shell.display_pub.publish({MIME: json.dumps(answer)})
