// What JupyterLab loads. It asks an extension for `init` and `get`, which a bundler usually
// writes. This one imports nothing from JupyterLab, so it needs no bundler.
(() => {
  const here = document.currentScript.src;

  const plugin = {
    id: "course-slides:plugin",
    autoStart: true,
    activate(app) {
      const href = new URL("slides.css", here);
      document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href }));
      const isNotebook = () => Boolean(app.shell.currentWidget?.hasClass("jp-NotebookPanel"));
      app.commands.addCommand("slides:present", {
        label: "Slides",
        caption: "Present this notebook, from the selected cell",
        isEnabled: isNotebook,
        async execute() {
          const { present } = await import(new URL("presenter.js", here));
          await present(app, app.shell.currentWidget);
        },
      });
      app.shell.currentChanged.connect(() => app.commands.notifyCommandChanged("slides:present"));
    },
  };

  (window._JUPYTERLAB ??= {})["course-slides"] = {
    init() {},
    get: async () => () => ({ __esModule: true, default: plugin }),
  };
})();
