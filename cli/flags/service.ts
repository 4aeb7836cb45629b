import { Flags } from "@oclif/core";
import { LOGIN_SCHEDULERS } from "../../lib/client/autostart/index.js";

export const loginFlags = {
  with: Flags.option({ options: LOGIN_SCHEDULERS, description: "The service manager. By default, this system's." })(),
};
