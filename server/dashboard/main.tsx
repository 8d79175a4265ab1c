import "@mantine/core/styles.css";
import "@mantine/notifications/styles.css";
import "uplot/dist/uPlot.min.css";
import "./theme.css";
import "./layout.css";
import { TransportProvider } from "@connectrpc/connect-query";
import { createTheme, MantineProvider } from "@mantine/core";
import { Notifications } from "@mantine/notifications";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { App } from "./app.tsx";
import { queries, transport } from "./lib/api.ts";

// The content security policy forbids <style> elements. Mantine writes them for its variables, for locking the scroll
// and for responsive props, so none of those is used: see theme.css.
const overlay = {
  defaultProps: {
    lockScroll: false,
    overlayProps: { backgroundOpacity: 0.4 },
    closeButtonProps: { "aria-label": "Close" },
  },
};
const theme = createTheme({ primaryColor: "indigo", components: { Modal: overlay, Drawer: overlay } });

createRoot(document.getElementById("root") as HTMLElement).render(
  <MantineProvider theme={theme} defaultColorScheme="auto" withCssVariables={false} withGlobalClasses={false}>
    <Notifications />
    <TransportProvider transport={transport}>
      <QueryClientProvider client={queries}>
        <App />
      </QueryClientProvider>
    </TransportProvider>
  </MantineProvider>,
);
