import type { Language } from "../language.js";
import { cpp, withoutAttributes } from "./cpp.js";

const RESERVED_IN_CPP = /\b(new|delete|class|template|this|namespace|operator|private|public|try|catch|throw|using)\b/g;

/** Read by the grammar of C++, once the words that only C++ reserves look like any other name. */
export const c: Language = {
  ...cpp,
  keywords: {},
  preprocess: (source) => withoutAttributes(source).replace(RESERVED_IN_CPP, (word) => word.toUpperCase()),
};
