import { Flags } from "@oclif/core";
import { REPEATED } from "../flags/run.js";
import { DEFAULT_HOST, DEFAULT_PORT } from "./address.js";

/** `service install --serve` takes them too. */
export const serveFlags = {
  port: Flags.integer({
    min: 0,
    max: 65_535,
    helpValue: "N",
    description: `By default ${DEFAULT_PORT}. 0 takes a free one.`,
  }),
  host: Flags.string({ description: `The address to listen on. By default ${DEFAULT_HOST}.`, helpValue: "H" }),
  root: Flags.string({
    ...REPEATED,
    description: "Runs start only inside this folder. By default, the working folder.",
    helpValue: "DIR",
  }),
  url: Flags.string({ description: "The public address, behind a tunnel or a TLS proxy.", helpValue: "URL" }),
  "allow-http": Flags.boolean({
    description: "Allow plain HTTP beyond loopback, where others on the network can read the token.",
  }),
};
