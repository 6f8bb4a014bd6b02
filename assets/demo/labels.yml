PART: part component bicycle
FAULT: damage defect problem
TOOL: tool wrench instrument
