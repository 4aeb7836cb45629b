import type { LanguageName } from "../facts.js";
import type { Language } from "../language.js";
import { bash } from "./bash.js";
import { c } from "./c.js";
import { cpp } from "./cpp.js";
import { csharp } from "./csharp.js";
import { go } from "./go.js";
import { java } from "./java.js";
import { javascript } from "./javascript.js";
import { kotlin } from "./kotlin.js";
import { php } from "./php.js";
import { python } from "./python.js";
import { ruby } from "./ruby.js";
import { rust } from "./rust.js";
import { scala } from "./scala.js";
import { swift } from "./swift.js";
import { tsx, typescript } from "./typescript.js";

export const LANGUAGES: Record<LanguageName, Language> = {
  typescript,
  tsx,
  javascript,
  python,
  go,
  rust,
  java,
  kotlin,
  scala,
  swift,
  c,
  cpp,
  csharp,
  ruby,
  php,
  bash,
};
