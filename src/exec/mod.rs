//! Scratch copies, cargo, processes and the sandbox. Knows nothing of what is being measured.
