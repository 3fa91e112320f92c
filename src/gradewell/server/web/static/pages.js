// The modules that every page loads. Each page can be read without them.

import "./clicks.js";
import "./forms.js";
import "./keys.js";
import "./live.js";
import "./loading.js";
import "./rows.js";
import "./selection.js";
import "./time_zone.js";
