// A temporary folder with all that Jupyter reads and writes, so that the user's own is left alone.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { bundleDirectory, inRoot, program } from '../../scripts/lib/paths.mjs';

const KERNEL_SOURCES = inRoot('ui-tests/kernels');
const KERNELS = {
  python3: { language: 'python', start: ['-m', 'ipykernel_launcher'] },
  bare: { language: 'python', start: ['-m', 'bare_kernel'] },
  echo: { language: 'echo', start: ['-m', 'echo_kernel'] }
};
export type KernelName = keyof typeof KERNELS;

export function writeJson(file: string, value: unknown): void {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, JSON.stringify(value));
}

/** By default kernels run in .venv, whichever environment the server runs in. */
function writeKernelSpecs(
  data: string,
  env: object,
  environment?: string
): void {
  for (const [name, { language, start }] of Object.entries(KERNELS)) {
    writeJson(path.join(data, 'kernels', name, 'kernel.json'), {
      argv: [
        program('python', environment),
        ...start,
        '-f',
        '{connection_file}'
      ],
      display_name: name,
      language,
      env: { PYTHONPATH: KERNEL_SOURCES, ...env }
    });
  }
}

function writeConfig(config: string, extensions: object): void {
  writeJson(path.join(config, 'jupyter_server_config.json'), {
    ServerApp: {
      ip: '127.0.0.1',
      allow_root: true,
      open_browser: false,
      // Its search for language servers takes seconds.
      jpserver_extensions: { ...extensions, jupyter_lsp: false }
    },
    // A cell floods it with 600 messages, however slow the machine is.
    ZMQChannelsWebsocketConnection: {
      iopub_msg_rate_limit: 10,
      rate_limit_window: 60
    },
    // A page that connects during a restart would be left on the old ports.
    KernelRestarter: { time_to_dead: 0.5, random_ports_until_alive: false },
    LabApp: {
      expose_app_in_browser: true,
      open_browser: false,
      extension_manager: 'readonly',
      news_url: null,
      check_for_updates_class: 'jupyterlab.NeverCheckForUpdate'
    },
    JupyterNotebookApp: { expose_app_in_browser: true }
  });
  writeJson(path.join(config, 'labconfig/default_setting_overrides.json'), {
    '@jupyterlab/apputils-extension:notification': {
      checkForUpdates: false,
      fetchNews: 'false'
    },
    // A save at a moment of its own would hide a dirty file.
    '@jupyterlab/docmanager-extension:plugin': { autosave: false }
  });
}

export class JupyterHome {
  readonly path = fs.mkdtempSync(path.join(os.tmpdir(), 'jupyter-ui-tests-'));

  /** The variables that send a Jupyter program here. */
  readonly env = {
    IPYTHONDIR: this.folder('ipython'),
    JUPYTER_CONFIG_DIR: this.folder('config'),
    JUPYTER_CONFIG_PATH: this.folder('config'),
    JUPYTER_DATA_DIR: this.folder('data'),
    JUPYTER_PATH: this.folder('data'),
    JUPYTER_RUNTIME_DIR: this.folder('runtime'),
    JUPYTERLAB_SETTINGS_DIR: this.folder('settings'),
    JUPYTERLAB_WORKSPACES_DIR: this.folder('workspaces')
  };

  /**
   * With `installedIn`, kernels run in that environment, and Jupyter has the
   * extension and the watcher only if it finds them there.
   */
  constructor(kernelEnv: Record<string, string> = {}, installedIn?: string) {
    writeConfig(this.folder('config'), installedIn ? {} : { cellmeter: true });
    writeKernelSpecs(this.folder('data'), kernelEnv, installedIn);
    if (installedIn) {
      return;
    }
    // A copy serves any environment, and a rebuild cannot change it in mid-run.
    fs.cpSync(bundleDirectory, this.folder('data/labextensions/cellmeter'), {
      recursive: true
    });
  }

  folder(name: string): string {
    fs.mkdirSync(path.join(this.path, name), { recursive: true });
    return path.join(this.path, name);
  }

  remove(): void {
    fs.rmSync(this.path, { recursive: true, force: true, maxRetries: 5 });
  }
}
