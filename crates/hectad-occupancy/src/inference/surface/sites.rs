//! The squares at which surfaces are evaluated, with the lattice bases that all species share.

use std::sync::{Arc, Mutex, PoisonError};

use hectad_latent::Basis;
use hectad_latent::terms::Lattice;

use crate::Table;
use crate::hierarchical::{Projection, Shape};

/// A lattice with a node wherever one of the squares needs it, and its basis at the squares.
#[derive(Debug)]
pub(super) struct SharedLattice {
    coordinates: ([String; 2], Projection),
    pub lattice: Lattice,
    pub basis: Basis,
}

impl SharedLattice {
    /// See [`Lattice::compute_prolongation`]. `None` also if the lattices have different coordinates.
    pub fn compute_prolongation(&self, finer: &Self) -> Option<Basis> {
        (self.coordinates == finer.coordinates)
            .then(|| self.lattice.compute_prolongation(&finer.lattice))?
    }
}

/// Squares to predict for.
#[derive(Debug, Default)]
pub struct SurfaceSites {
    table: Table,
    lattices: Mutex<Vec<Arc<SharedLattice>>>,
}

impl SurfaceSites {
    /// `table` has a row for each square, with its `longitude`, `latitude` and any other covariates.
    pub fn new(table: Table) -> Self {
        Self {
            table,
            lattices: Mutex::default(),
        }
    }

    /// The squares' covariates.
    pub fn table(&self) -> &Table {
        &self.table
    }

    pub(super) fn list_squares(&self) -> Vec<u32> {
        Vec::from_iter(0..self.table.rows() as u32)
    }

    /// `None` if `shape` is no lattice, or the squares lack its coordinates.
    pub(super) fn get_lattice(&self, shape: &Shape) -> Option<Arc<SharedLattice>> {
        let Shape::Lattice {
            variables,
            projection,
            lattice,
        } = shape
        else {
            return None;
        };
        let coordinates = (variables.clone(), *projection);
        let is_match = |other: &&Arc<SharedLattice>| {
            (
                &other.coordinates,
                other.lattice.spacing,
                other.lattice.degree,
            ) == (&coordinates, lattice.spacing, lattice.degree)
        };
        let mut lattices = self.lattices.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(shared_lattice) = lattices.iter().find(is_match) {
            return Some(shared_lattice.clone());
        }
        let [x, y] = variables
            .each_ref()
            .map(|name| self.table.get(name)?.numbers());
        let positions = projection.project(x?, y?);
        let complete_lattice = Lattice::new(&positions, lattice.spacing, lattice.degree);
        let shared_lattice = Arc::new(SharedLattice {
            coordinates,
            basis: complete_lattice.evaluate(&positions),
            lattice: complete_lattice,
        });
        lattices.push(shared_lattice.clone());
        Some(shared_lattice)
    }
}
