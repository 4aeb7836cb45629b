// What a user has typed outlives a change of page, and for a choice such as the model, the tab too.

interface Remembered {
  defaultValue: string;
  onInput(event: Event): void;
}

function rememberedIn(storage: Storage, key: string, usual: string): Remembered {
  return {
    defaultValue: storage.getItem(`outlast ${key}`) ?? usual,
    onInput: ({ target }) => storage.setItem(`outlast ${key}`, (target as HTMLInputElement).value),
  };
}

/** The props of a field whose text is kept until `forgetDraft`. */
export function draft(key: string): Remembered {
  return rememberedIn(sessionStorage, key, "");
}

export function forgetDraft(key: string): void {
  sessionStorage.removeItem(`outlast ${key}`);
}

export function preference(key: string, usual = ""): Remembered {
  return rememberedIn(localStorage, key, usual);
}
