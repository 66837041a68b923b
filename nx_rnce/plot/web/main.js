// Starts the page. page.py joins these modules into one script, so no two may declare the same name.

import { content } from "./content.js";
import { byId } from "./dom.js";
import { startDrawing } from "./drawing.js";
import { startGestures } from "./gestures.js";
import { startLegend } from "./legend.js";
import { startPanel } from "./panel.js";
import { savePicture } from "./picture.js";
import { startSearch } from "./search.js";
import { startTheme } from "./theme.js";

byId("title").textContent = document.title = content.title || "Map";
startTheme();
startLegend();
startPanel();
startDrawing();
startGestures();
startSearch();
byId("save-picture").addEventListener("click", savePicture);
