// The steps of each test command. The longest start first, so that none is left to run alone.
import {
  browserStep,
  bundleStep,
  cudaStep,
  deploymentStep,
  generateStep,
  integrationStep,
  kernelStep,
  lintSteps,
  packagingStep,
  quickKernelStep,
  soakSteps,
  typesStep,
  unitStep,
  wheelStep
} from './steps.mjs';

/** The browser tests run one after another, so the rest should take only the time that they leave. */
const givingWay = step => ({ ...step, niceness: 5 });

export const SUITES = {
  // Building the bundle checks the same types as `typesStep`.
  all: [
    generateStep,
    bundleStep,
    browserStep,
    ...[kernelStep, unitStep, ...lintSteps].map(givingWay)
  ],
  fast: [generateStep, quickKernelStep, unitStep],
  lint: [generateStep, typesStep, ...lintSteps],
  unit: [generateStep, unitStep],
  python: [generateStep, kernelStep],
  ui: [bundleStep, browserStep],
  integrations: [
    generateStep,
    bundleStep,
    integrationStep,
    packagingStep,
    deploymentStep,
    wheelStep
  ],
  frameworks: [generateStep, integrationStep],
  packaging: [packagingStep],
  cuda: [generateStep, cudaStep],
  deployments: [bundleStep, deploymentStep],
  wheel: [wheelStep],
  soak: [generateStep, bundleStep, ...soakSteps]
};
