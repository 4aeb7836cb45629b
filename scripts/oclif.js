// What the bundles get for "@oclif/core". Its own index also loads semver, to check Node's version at every start.
export * as Args from "@oclif/core/args";
export { Command } from "@oclif/core/command";
export * as Flags from "@oclif/core/flags";
export { flush } from "@oclif/core/flush";
export * as Parser from "@oclif/core/parser";
export { run } from "@oclif/core/run";
export { settings } from "@oclif/core/settings";
