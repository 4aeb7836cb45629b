// The parsed form of a specification in any format. It is stored, so new fields must be optional.

export const METHODS = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];

export interface Parameter {
  name: string;
  in: "path" | "query" | "header" | "cookie" | "form" | "body";
  required: boolean;
  /** Its type, much as TypeScript would write it. */
  shape: string;
  about: string;
  /** Sent for a required one that a call leaves out. */
  fallback?: string;
  /** Joins a list. Without one, each item is sent under the name. */
  separator?: string;
  /** An object's fields are sent as `name[field]`. */
  deep?: boolean;
  /** In a path, its slashes stay slashes. */
  spansSegments?: boolean;
}

export interface Operation {
  id: string;
  group: string;
  method: string;
  /** May be relative, empty or hold a `{variable}`, in which case a call needs `base_url`. */
  base: string;
  path: string;
  summary: string;
  parameters: Parameter[];
  mediaType?: string;
}

export interface ApiCatalog {
  title: string;
  operations: Operation[];
  /** How many references lead to another document or to nothing. None is followed. */
  unresolved: number;
}
