import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { refresh } from "../live.js";
import { draft, forgetDraft } from "../remembered.js";

interface Toast {
  text: string;
  isError: boolean;
}

const SHOWN_MS = { done: 4000, error: 20_000 };
let show: (toast: Toast) => void = () => undefined;

/** An error is shown here too, since the card that it is about may be gone by then. */
export function Toasts(): JSX.Element {
  const [toast, setToast] = useState<Toast>();
  show = setToast;
  useEffect(() => {
    const close = (): void => setToast(undefined);
    const timer = toast && setTimeout(close, SHOWN_MS[toast.isError ? "error" : "done"]);
    addEventListener("hashchange", close);
    return () => {
      clearTimeout(timer);
      removeEventListener("hashchange", close);
    };
  }, [toast]);
  return (
    <div class="toasts" aria-live="polite">
      {toast && (
        <div class={`toast ${toast.isError ? "failure" : ""}`} role={toast.isError ? "alert" : undefined}>
          <p>{toast.text}</p>
          <button type="button" class="quiet" onClick={() => setToast(undefined)}>
            Close
          </button>
        </div>
      )}
    </div>
  );
}

export interface Action {
  isBusy: boolean;
  /** Shows the sentence that `work` gives, or its error. One runs at a time. */
  run(work: () => Promise<string | undefined>): Promise<void>;
}

export function useAction(): Action {
  const [isBusy, setBusy] = useState(false);
  const isRunning = useRef(false);
  return {
    isBusy,
    async run(work) {
      if (isRunning.current) return;
      isRunning.current = true;
      setBusy(true);
      try {
        const text = await work();
        if (text) show({ text, isError: false });
      } catch (error) {
        show({ text: (error as Error).message, isError: true });
      }
      isRunning.current = false;
      setBusy(false);
      refresh();
    },
  };
}

interface ButtonProps {
  action: Action;
  work(): Promise<string | undefined>;
  look?: "primary" | "quiet" | "danger";
  children: ComponentChildren;
}

/** It is not disabled while busy, because that would take the keyboard's focus away. */
export function ActionButton({ action, work, look, children }: ButtonProps): JSX.Element {
  return (
    <button type="button" class={look} aria-busy={action.isBusy} onClick={() => action.run(work)}>
      {children}
    </button>
  );
}

interface DialogProps {
  title: string;
  confirm: string;
  look?: "primary" | "danger";
  /** The dialog stays open, with what was typed, if this throws. */
  work(fields: FormData): Promise<string | undefined>;
  onClose(): void;
  children?: ComponentChildren;
}

export function Dialog({ title, confirm, look = "primary", work, onClose, children }: DialogProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [error, setError] = useState("");
  const action = useAction();
  useEffect(() => dialog.current?.showModal(), []);
  const submit = (event: SubmitEvent): Promise<void> => {
    event.preventDefault();
    const fields = new FormData(event.currentTarget as HTMLFormElement);
    return action.run(() =>
      work(fields).then(
        (text) => {
          dialog.current?.close();
          return text;
        },
        (failure: Error) => void setError(failure.message),
      ),
    );
  };
  return (
    <dialog ref={dialog} onClose={onClose} aria-label={title}>
      <form onSubmit={submit} onKeyDown={submitOnCtrlEnter}>
        <h2>{title}</h2>
        {children}
        {error && (
          <p class="problem" role="alert">
            {error}
          </p>
        )}
        <div class="buttons">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class={look} aria-busy={action.isBusy}>
            {confirm}
          </button>
        </div>
      </form>
    </dialog>
  );
}

export function textIn(fields: FormData, name: string): string | undefined {
  return String(fields.get(name) ?? "").trim() || undefined;
}

interface ComposerProps {
  /** Names its draft. */
  about: string;
  label: string;
  submit: string;
  action: Action;
  /** What was typed is kept if this throws. */
  send(text: string): Promise<string | undefined>;
}

/** Ctrl+Enter or ⌘+Enter sends. */
export function Composer({ about, label, submit, action, send }: ComposerProps): JSX.Element {
  const onSubmit = (event: SubmitEvent): Promise<void> => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    return action.run(async () => {
      const said = await send(textIn(new FormData(form), "text") ?? "");
      forgetDraft(about);
      (form.elements.namedItem("text") as HTMLTextAreaElement).value = "";
      return said;
    });
  };
  return (
    <form class="composer" onSubmit={onSubmit}>
      <textarea
        name="text"
        rows={1}
        required
        placeholder={label}
        aria-label={label}
        onKeyDown={submitOnCtrlEnter}
        {...draft(about)}
      />
      <button type="submit" class="primary" aria-busy={action.isBusy}>
        {submit}
      </button>
    </form>
  );
}

export function submitOnCtrlEnter(event: KeyboardEvent): void {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
    (event.target as HTMLTextAreaElement).form?.requestSubmit();
}
