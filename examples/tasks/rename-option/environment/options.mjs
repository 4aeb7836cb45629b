export const DEFAULTS = { tries: 3, wait: 100 };
