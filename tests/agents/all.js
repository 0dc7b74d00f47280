// One process, so that the tests run one at a time.

import './agents.test.js';
import './attended.test.js';
import './spend.test.js';
